"""The manual stays true: its examples run, its links lead somewhere, and it names all that is public."""

import csv
import json
import os
import re
from dataclasses import fields
from pathlib import Path

import pytest
from typer.main import get_command

import reconcile
from reconcile._cli import app
from reconcile._config import Durations, Tool
from reconcile._schema import ROLES, SHAPES

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def text(page):
    return (ROOT / page).read_text(encoding="utf-8")


def block(page, language):
    return re.search(rf"```{language}\n(.*?)```", text(page), re.DOTALL)[1]


def unmentioned(names, page):
    return {
        name for name in names if not re.search(rf"`[^`\n]*(?<![\w-]){re.escape(name)}(?![\w-])[^`\n]*`", text(page))
    }


def test_the_readmes_configuration_finds_a_double_charge(tmp_path):
    charge = {"object": "charge", "status": "succeeded", "captured": True, "amount": 1999, "currency": "eur"}
    charges = [charge | {"id": f"ch_{n}", "created": 1786363200 + n, "metadata": {"order_id": "A"}} for n in (2, 1)]
    (tmp_path / "exports").mkdir()
    (tmp_path / "exports/charges.json").write_text(json.dumps({"object": "list", "data": charges}))
    (tmp_path / "reconcile.toml").write_text(block("README.md", "toml"))
    assert reconcile.audit("2026-08", tmp_path / "reconcile.toml").summary["money"][0]["open"] == "19.99"


def test_the_example_connector_is_found_through_its_entry_point(tmp_path, cli):
    (tmp_path / "my_ledger.py").write_text(block("docs/connectors.md", "python"))
    installed = tmp_path / "my_ledger-1.0.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text("Metadata-Version: 2.1\nName: my-ledger\nVersion: 1.0\n")
    entry = block("docs/connectors.md", "toml").splitlines()[1].replace('"', "")
    (installed / "entry_points.txt").write_text(f"[reconcile.connectors]\n{entry}\n")
    (tmp_path / "ledger.txt").write_text("PAID p1 2026-08-01 A\nPAID p2 2026-08-02 A\nPAID p3 20")
    (tmp_path / "reconcile.toml").write_text(
        '[sources.ledger]\nrole = "effects"\npath = "ledger.txt"\n'
        '[tools.pay]\neffects = "ledger"\nmatch = { order = "order" }\nunique = true\n'
    )
    run = cli("audit", "--month", "2026-08", env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert "Found 1 duplicate" in run.stdout
    assert "ledger.txt, line 3: not a ledger line" in run.stderr
    (tmp_path / "my_ledger.py").write_text(
        block("docs/connectors.md", "python").replace("lines = pl", "1 / 0; lines = pl")
    )
    run = cli("audit", "--month", "2026-08", "--store", "new", env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert (run.returncode, "ledger.txt: the connector my_ledger:Ledger failed at line" in run.stderr) == (2, True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_within_the_project_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", text(target), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_command_and_option_is_documented():
    for name, command in get_command(app).commands.items():
        options = {option for parameter in command.params for option in parameter.opts if "--" in option}
        missing = unmentioned({name, *options}, "docs/commands.md")
        if (ROOT / f"docs/{name}.md").exists():
            missing &= unmentioned(missing, f"docs/{name}.md")
        assert missing == set()


def test_every_setting_and_stored_column_is_documented():
    columns = {column for role in ROLES.values() for column in role.columns}
    keys = {field.name for settings in (Tool, Durations) for field in fields(settings)} - {"name"}
    assert unmentioned({*ROLES, *columns, *keys}, "docs/configuration.md") == set()
    assert unmentioned({column for shape in SHAPES.values() for column in shape}, "docs/connectors.md") == set()


def test_every_output_key_and_column_is_documented(scene, tmp_path):
    summary = reconcile.audit("2026-08", scene.write(), out=tmp_path).summary
    coverage = summary["coverage"]
    with (tmp_path / "findings.csv").open() as file:
        names = {
            *summary,
            *summary["tools"]["charge"],
            *coverage,
            *coverage["sources"]["effects"],
            *next(csv.reader(file)),
        }
    assert unmentioned(names, "docs/outputs.md") == set()
