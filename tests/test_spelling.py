"""A path that may rightly be empty is warned of only where the evidence has a similar key."""

import json

import pytest

import reconcile

DETAILS = {"refunded_at": "2026-08-20T00:00:00Z", "created_at": "x", "tags": [{"is_test": True}], "host.name": "a"}


def warnings(scene, setting, details=DETAILS):
    scene.healthy("A", 0, has_effect=False)
    scene.effect("ch-A", "A", 1.5, customer=json.dumps(details))
    config = scene.write()
    config.write_text(config.read_text().replace('role = "effects"', f'role = "effects"\n{setting}'))
    return reconcile.audit("2026-08", config).summary["warnings"]


def test_a_misspelt_path_is_named_with_the_likely_one(scene):
    mistakes = [
        ('columns.reversed = "{}"', "columns.reversed", "customer.refundet_at", "customer.refunded_at"),
        ('columns.reversed_time = "{}"', "columns.reversed_time", "customer.Refunded_At", "customer.refunded_at"),
        ('where."{}".not = "true"', "where", "customer.tags[].is_tset", "customer.tags[].is_test"),
        ('where."{}".not = "true"', "where", "customer.tag[].is_test", "customer.tags[].is_test"),
    ]
    assert warnings(scene, "\n".join(setting.format(written) for setting, _, written, _ in mistakes)) == [
        f"No row of effects has {written!r}, which `{key}` names. Did you mean {meant!r}?"
        for _, key, written, meant in mistakes
    ]


@pytest.mark.parametrize(
    ("setting", "details"),
    [
        ('columns.reversed = "customer.refunded_at"\nwhere."customer.host.name".not = "b"', DETAILS),
        ('columns.reversed = "customer.refunded_at"', {"created_at": "x"}),
        ('columns.reversed = "customer.refunded_at"', {"refunded_at": None, "refunded_by": None}),
    ],
)
def test_a_path_that_is_right_or_only_empty_gets_no_warning(scene, setting, details):
    assert warnings(scene, setting, details) == []
