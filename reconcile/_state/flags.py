"""Which flags the outcomes raise. One step can mislead, so a field is judged by all of its steps."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from reconcile._errors import listed
from reconcile._state import catalogue
from reconcile._state.catalogue import FLAGS, OUTCOMES
from reconcile._state.shape import Flag

Row = dict[str, Any]

REDUCER = "(reducer)"
_LARGE_BYTES = 16_000
_MOST_EXAMPLES = 3
_MOST_NODES = 8
_AMBIGUOUS = {"last_or_largest_won": "largest_won", "last_or_smallest_won": "smallest_won"}


def reconsidered(field: Row, conflicts: list[Row]) -> list[Row]:
    """A reducer neither overwrites nor stalls. Max and min keep one kind of number, wherever it stands."""
    seen = {each["outcome"] for each in conflicts}
    renamed: dict[str, str | None] = {}
    won = [each for each in conflicts if each["outcome"].endswith("_won")]
    if field["is_fleeting"]:  # such a value would have gone anyway
        renamed |= {"replaced": None, "superseded": None}
    elif _combines(field, conflicts):
        is_ranked = any(each["outcome"] == "replaced" and each["fits_rank"] for each in conflicts)
        renamed["replaced"] = None if is_ranked else "superseded"
    if _may_be_mutated(field, conflicts):
        renamed["ignored"] = None
    if _has_reducer(field, conflicts) or won:
        renamed["stalled"] = None
    if "last_won" in seen or seen >= _AMBIGUOUS.keys():
        renamed |= dict.fromkeys(_AMBIGUOUS, "last_won")
    else:
        renamed |= {name: plain for name, plain in _AMBIGUOUS.items() if plain in seen or field["shows_reducer"]}
    if "first_won" in seen or seen >= set(_AMBIGUOUS.values()):
        renamed |= dict.fromkeys(_AMBIGUOUS.values(), "first_won")
    if _combines(field, conflicts) or seen & {*_AMBIGUOUS.values()}:
        renamed["same_count"] = "agreed"
    if not (all(each["fits_first"] for each in won) or all(each["fits_last"] for each in won)):
        kinds = {_AMBIGUOUS.get(each["outcome"], each["outcome"]) for each in won}
        rule = kinds.pop() if len(kinds) == 1 and kinds <= {*_AMBIGUOUS.values()} else "best_won"
        renamed |= {each["outcome"]: rule for each in won}
        renamed |= {"replaced": None, "stale_copy": None, "same_count": "agreed"}
    elif seen & {*_AMBIGUOUS.values()}:
        renamed["replaced"] = None
    found: dict[str, Row] = {}
    for each in conflicts:
        if outcome := renamed.get(each["outcome"], each["outcome"]):
            found[outcome] = _joined(found[outcome], each) if outcome in found else each | {"outcome": outcome}
    if "last_won" in found and seen & {"unmoved", "ignored"}:  # the last write does not always win, then
        found["last_won"] = found["last_won"] | {"fits_rank": True}
    for outcome, flagged in (("superseded", "replaced"), ("same_number", "same_count")):
        if flagged in found:
            found.pop(outcome, None)
    return list(found.values())


def notes(field: Row, conflicts: list[Row]) -> Iterator[str]:
    """On what raises no flag, and may yet hide a loss."""
    for text in dict.fromkeys(filter(None, (OUTCOMES[each["outcome"]].note for each in conflicts))):
        signs = [each for each in conflicts if OUTCOMES[each["outcome"]].note == text]
        yield text.format(field=field["field"], nodes=_names(signs))
    if _may_be_mutated(field, conflicts):
        yield catalogue.IN_PLACE.format(field=field["field"], nodes=_names([{"nodes": field["mutators"]}]))


def owner(field: Row, conflicts: list[Row]) -> str | None:
    """The node whose write stood when they met, or else the one that writes most."""
    writers = [each["node"] for each in field["writers"] if each["node"] not in field["bystanders"]]
    nodes = [name for name in writers if not name.startswith("(")]
    contested = [each for each in conflicts if "no_single_owner" in OUTCOMES[each["outcome"]].flags]
    if len(nodes) > 1 and _has_reducer(field, conflicts) and not contested:
        return REDUCER
    winners = [each["winner"] for each in contested if each["winner"] in nodes]
    return next(iter([*winners, *nodes, *(name for name in writers if name != "(unknown)")]), None)


def of_field(field: Row, conflicts: list[Row], owner: str | None) -> list[Flag]:
    found = []
    for name in FLAGS:
        signs = [each for each in conflicts if name in OUTCOMES[each["outcome"]].flags]
        if signs := [each for each in signs if name != "no_single_owner" or each["has_rival_nodes"]]:
            flag = _flag(name, field["graph"], field["field"], signs, " ".join(map(_evidence, signs)))
            flag["confidence"] = "certain" if any(map(_is_certain, signs)) else "likely"
            flag["advice"] = _advice(field, signs, owner)
            found.append(flag)
    return found


def of_forks(forks: Row) -> Flag:
    evidence = f"Two workers ran one thread at once, and each wrote a branch of its own ({_times(forks['count'])})."
    return _flag("forked_thread", forks["graph"], None, [forks], evidence) | {"advice": [catalogue.CLAIM]}


def of_graphs(fields: list[Row], nodes: list[Row]) -> Iterator[Flag]:
    for graph, group in groupby(nodes, lambda node: node["graph"]):
        own = [field for field in fields if field["graph"] == graph]
        if flag := _whole_state(graph, own, [node | {"nodes": [node["node"]]} for node in group]):
            yield flag | {"advice": [catalogue.SLICE, *catalogue.OTHER_SIZES]}


def _whole_state(graph: str, fields: list[Row], nodes: list[Row]) -> Flag | None:
    """A subgraph returns all of its fields, whatever it needs, so it shows nothing."""
    plain = [node for node in nodes if "subgraph" not in node["extents"]]
    if any("slice" in node["extents"] for node in nodes):
        return None
    if sent := [node for node in nodes if "sent_whole" in node["extents"]]:
        if whole := [node for node in sent if {each["field"] for each in fields} <= {*node["sent_fields"]}]:
            return _flag("whole_state", graph, None, whole, f"Send gives {_names(whole)} every field of the state.")
        evidence = (
            f"Send gives {_names(sent)} every field that is set by then. A slice of just those would look the same."
        )
        return _flag("whole_state", graph, None, sent, evidence) | {"confidence": "likely"}
    if len(plain) > 1 and all("returned_whole" in node["extents"] for node in plain):
        evidence = f"{_names(plain)} each write every field of the state back, changed or not."
        return _flag("whole_state", graph, None, plain, evidence) | {"confidence": "likely"}
    for field in sorted(fields, key=lambda field: -(field["carried_bytes"] or 0)):
        writers = {each["node"] for each in field["writers"]}
        idle = [node for node in plain if node["node"] not in writers and field["field"] in node["carried_fields"]]
        if (field["carried_bytes"] or 0) >= _LARGE_BYTES and len(idle) > 1:
            evidence = (
                f"`{field['field']}`, usually {field['carried_bytes']:,} bytes, is in the state when "
                f"{_names(idle)} run, which never write it. Unless they have an input_schema, each is given all of it."
            )
            return _flag("whole_state", graph, None, idle, evidence) | {"confidence": "likely"}
    return None


def _may_be_ranked(conflict: Row) -> bool:
    return conflict["outcome"].endswith(("_won", "replaced")) and bool(conflict["fits_rank"])


def _is_certain(conflict: Row) -> bool:
    return OUTCOMES[conflict["outcome"]].is_certain and not _may_be_ranked(conflict)


def _has_reducer(field: Row, conflicts: list[Row]) -> bool:
    is_merged = any(each["outcome"] in ("merged", "untraced") for each in conflicts)
    return bool(field["shows_reducer"] or field["has_reducer"] or is_merged)


def _may_be_mutated(field: Row, conflicts: list[Row]) -> bool:
    return bool(field["mutators"]) and not _combines(field, conflicts)


def _combines(field: Row, conflicts: list[Row]) -> bool:
    """Whether its reducer does more than take the newest write that is not empty."""
    merges = (each for each in conflicts if each["outcome"] in ("merged", "untraced"))
    return bool(field["shows_reducer"]) or any(not each["is_lone"] for each in merges)


def _joined(one: Row, other: Row) -> Row:
    return one | {
        "count": one["count"] + other["count"],
        "nodes": sorted({*one["nodes"], *other["nodes"]}),
        "has_rival_nodes": one["has_rival_nodes"] or other["has_rival_nodes"],
        "fits_rank": one["fits_rank"] and other["fits_rank"],
        "thread_ids": one["thread_ids"] + other["thread_ids"],
    }


def _flag(name: str, graph: str, field: str | None, signs: list[Row], evidence: str) -> Flag:
    thread_ids = sorted({thread_id for each in signs for thread_id in each["thread_ids"]})
    return Flag(
        flag=name,
        graph=graph,
        field=field,
        nodes=sorted({node for each in signs for node in each.get("nodes", [])}),
        confidence="certain",
        threads=len(thread_ids),
        examples=thread_ids[:_MOST_EXAMPLES],
        evidence=evidence,
        advice=[],
    )


def _evidence(conflict: Row) -> str:
    text, names = OUTCOMES[conflict["outcome"]].evidence, _names([conflict])
    if not conflict["has_rival_nodes"]:
        text = text.replace("in one step", "several times in one step")
    return f"{text.format(nodes=names)} ({_times(conflict['count'])}).{catalogue.RANKED * _may_be_ranked(conflict)}"


def _advice(field: Row, signs: list[Row], owner: str | None) -> list[str]:
    within = [each for each in signs if not OUTCOMES[each["outcome"]].is_of_fork]
    if not within:
        return [catalogue.CLAIM]
    is_fan_out = all(not each["has_rival_nodes"] and each["outcome"] != "stale_send" for each in within)
    first = catalogue.COLLECTOR if is_fan_out else catalogue.OWNER
    node = within[0]["nodes"][0] if is_fan_out or owner in (None, REDUCER) else owner
    return [first.format(owner=node, field=field["field"]), *catalogue.OTHER_WAYS]


def _names(rows: list[Row]) -> str:
    *others, last = names = sorted({f"`{node}`" for row in rows for node in row["nodes"]})
    if len(names) > _MOST_NODES:
        return listed(names, _MOST_NODES)
    return f"{', '.join(others)} and {last}" if others else str(last)


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count:,} times"
