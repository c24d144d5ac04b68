"""Where the configuration does not fit the evidence: an error if it would change the count, else a warning."""

from typing import Any

from reconcile._config import Config, Source
from reconcile._database import Database, fetch_dicts
from reconcile._diagnosis.coverage import traced_tools
from reconcile._diagnosis.gaps import first_bad_row
from reconcile._diagnosis.refunds import unread_refunds
from reconcile._diagnosis.spelling import misspelt_paths
from reconcile._diagnosis.words import counted, decimals_by_currency, length
from reconcile._errors import ReconcileError, listed, suggest

_TEXTS = {
    "case_only": "{tool} has match values that differ only in case, such as {names}. They count as different.",
    "values_differ": "For {calls} of {tool}, the call and the target disagree on the match values, such as {names}. "
    "Unless they differ only in case or spelling, check `match`.",
    "asks_differ": "For {requests}, what is expected of {tool} and what was done are spelt differently, such as "
    "{names}. They count as equal; if they are not, the expected one is missing.",
    "no_returned_id": "No result of {tool} has the field that `returns` names, so its effects are linked by time.",
    "unknown_returned_ids": "No id that {tool} returned is in its target. Check `returns` and `effect_id`.",
    "no_expectation": "No message has all the fields that `expects` names for {tool}, so nothing can be found missing.",
    "lands_late": "{tool} has {effects} that landed over `late_effect` after the call that returned their id. "
    "Raise it, or a late duplicate passes for an orphan.",
    "unsettled": "{tool} has {rows} pending or uncaptured, and not counted as effects.",
    "filtered_own": "`where` leaves out {rows} whose id {tool} returned, so its own effects go unaudited. Widen it.",
    "refund_withdrawn": "{tool} shows a refund of {effects}, such as {names}, that a later row does not. "
    "It counts as given back, so check that it did not fail.",
    "resent": "{tool} tried {effects} again for want of a confirmation, such as {names}. "
    "Each counts once, since the agent sent one, but may have arrived twice.",
    "unlisted_attempts": "The earlier attempts of {tasks} are not on record, so tasks are undercounted. "
    "Export a row for each delivery.",
    "cancelled": "Cancelled requests did not get {effects} of {tool} that they expect. None counts as missing.",
    "other_date": "Most jobs were done before their `due_time`, so it is ignored. Map when a job may start.",
    "other_message_ids": "{tool} and the queue have no message id in common; they have such as {names}. "
    "If they cover the same time, map `message_id` to an id that both have.",
    "unused_target": "No tool has effects = {tool!r}, so that source is not audited.",
}


def warnings(db: Database, config: Config) -> list[str]:
    _require_rows(db, config)
    _require_wanted(db, config)
    _require_distinct_messages(db, config)
    _require_values(db, config)
    remarks = fetch_dicts(db, "from remarks order by kind, tool, position")
    # Those that bear on money come first, since a summary has room for only a few.
    found: list[str | None] = [*unread_refunds(db, config)]
    found += [_remark(db, config, remark) for remark in remarks if remark["kind"] == "refund_withdrawn"]
    found += misspelt_paths(db, config)
    found += _impossible_fractions(db)
    for source, name, count, file in db.execute(
        "select source, name, count_rows, file from changed_files where not is_required order by all"
    ).fetchall():
        found.append(
            f"{source} has {counted(count, 'row')} whose file lacks the column {name!r}, such as {file}. "
            "If it has another name there, add that to `aliases`."
        )
    for source, count in db.execute(
        "select source, count(*) from rejected where not is_set_aside group by source order by source"
    ).fetchall():
        first = first_bad_row(db, source, is_set_aside=False)
        found.append(f"{source} has {counted(count, 'row')} counted with a value left unread; the first is {first}.")
    found += [_remark(db, config, remark) for remark in remarks if remark["kind"] != "refund_withdrawn"]
    found += _without_acknowledgements(db, config)
    for source, seconds in db.execute(
        "select source, offset_seconds from clocks where abs(offset_seconds) >= 1 order by source"
    ).fetchall():
        found.append(_offset(config, source, seconds))
    for (seconds,) in db.execute("from events_clock where abs(offset_seconds) >= 1").fetchall():
        found.append(_clock(" and ".join(source.name for source in config.having("events")), seconds))
    return list(filter(None, found))


def _impossible_fractions(db: Database) -> list[str]:
    query = "select source, currency, min(effect_id) from effects where amount % 1 <> 0 group by all order by all"
    return [
        f"{source} has fractions of {currency}, which has none, as in {effect_id}. "
        'If its points group thousands, set decimal_mark = ",".'
        for source, currency, effect_id in db.execute(query).fetchall()
        if decimals_by_currency().get(currency) == 0
    ]


def _without_acknowledgements(db: Database, config: Config) -> list[str]:
    query = "select source from row_counts group by source having bool_or(excluded = 'acknowledgement') is not true"
    return [
        f"No row of {name} meets `acknowledged`, so no delivery is known to have ended. Check its values."
        for (name,) in sorted(db.execute(query).fetchall())
        if config.sources[name].acknowledged
    ]


def _offset(config: Config, source: str, seconds: float) -> str:
    if abs(seconds) <= config.durations.late_effect:  # a slow target, or a call logged on return, looks the same
        way = f"{length(seconds)} {'after' if seconds > 0 else 'before'}"
        return f"The records of {source} are stamped {way} their calls, by a delay or a clock; linking allows for it."
    return _clock(source, seconds)


def _clock(source: str, seconds: float) -> str:
    hint = " Check its `timezone`." if abs(seconds) >= 1500 else ""
    way = "ahead of" if seconds > 0 else "behind"
    return f"The clock of {source} is {length(seconds)} {way} the agent's; linking allows for it.{hint}"


def _require_rows(db: Database, config: Config) -> None:
    for source, file, position, problem in db.execute("""
        select source, file, position, problem from rejected
        where is_set_aside and source not in (select source from source_days) order by rowid limit 1
    """).fetchall():
        fix = f"Correct the file, or `columns` and `format` in {config.place('sources', source)}."
        raise ReconcileError(
            ", ".join(filter(None, (file, position))), f"{problem}, and no row of {source} can be read", fix
        )


def _require_wanted(db: Database, config: Config) -> None:
    """A misspelt field in `where` would leave every row out."""
    emptied = db.execute("""
        select source from row_counts where count_sound > 0
        group by source having count(excluded) = count(*) and bool_or(excluded in ('filtered', 'acknowledgement'))
    """).fetchall()
    for source in config.sources.values():
        if (source.where or source.acknowledged) and (source.name,) in emptied:
            place = config.place("sources", source.name, "where" if source.where else "acknowledged")
            fix = "Check its fields and values against `reconcile inspect FILE`."
            raise ReconcileError(place, "it leaves every row out", fix)


def _require_distinct_messages(db: Database, config: Config) -> None:
    for message_id, one, other in db.execute("from mixed_messages order by message_id limit 1").fetchall():
        problem = f"{one} and {other} both have the message id {message_id!r}, for different requests"
        raise ReconcileError(config.path, problem, "Map `message_id` to a field that is distinct across queues.")


def _require_values(db: Database, config: Config) -> None:
    """A column that exists was checked at ingest; a path into it can be checked only by its values."""
    empty = db.execute("from empty_columns").fetchall()
    for source in config.sources.values():
        for column, field in source.columns.items():
            if "." in field and (source.name, column) in empty:
                raise _no_value(db, source, field, f"columns.{column} in {config.place('sources', source.name)}")


def _no_value(db: Database, source: Source, field: str, setting: str) -> ReconcileError:
    paths = db.execute(
        """
        with sample as (select record from mapped_records where source = ? and problem is null limit 50),
        tops as (select unnest(json_keys(record)) as name, unnest(record->>'$.*') as value from sample)
        select name from tops union select name || '.' || unnest(json_keys(if_json(value))) from tops
        """,
        [source.name],
    ).fetchall()
    [(file,)] = db.execute("select max(file) from parts where source = ?", [source.name]).fetchall()
    fix = f"Correct {setting}. {suggest(field, [path for (path,) in paths], 'Fields')}"
    if (field,) in paths:
        fix = f"Its cells are empty, masked, or numbers too long to be exact. Export it as text, or correct {setting}."
    return ReconcileError(file, f"no row has a value for {field!r}", fix)


def _remark(db: Database, config: Config, remark: dict[str, Any]) -> str | None:
    name, count = remark["tool"], remark["count_rows"] or 0
    match remark["kind"]:
        case "uncalled_tool":
            return f"No trace holds the tool {name!r}. {suggest(name, traced_tools(db), 'Tools seen')}"
        case "no_argument":
            argument = list(config.tools[name].match)[remark["position"] - 1]
            seen = suggest(argument, remark["names"], "Arguments seen")
            return f"No call of {name} shows the argument {argument!r}, so ids and time link its effects. {seen}"
        case "no_match_field":
            tool = config.tools[name]
            field = list(tool.match.values())[remark["position"] - 1]
            raise _no_value(db, config.sources[tool.effects or ""], field, f"match in {config.place('tools', name)}")
        case "no_message_ids":
            return _no_message_ids(db, config, config.sources[name])
        case kind:
            names = " and ".join(remark["names"] or [])
            counts = {f"{noun}s": counted(count, noun) for noun in ("effect", "row", "task", "call", "request")}
            return _TEXTS[kind].format(tool=name, names=names, **counts)


def _no_message_ids(db: Database, config: Config, source: Source) -> str | None:
    if not config.having("messages", "tasks"):
        return None
    query = "select distinct unnest(attributes).key as key from mapped_spans where source = ? order by key"
    keys = [key for (key,) in db.execute(query, [source.name]).fetchall()]
    field = source.columns.get("message_id")
    hint = (
        suggest(field, keys, "Fields kept")
        if field and field not in keys
        else f"Fields kept: {listed([k for k in keys if 'id' in k.lower()])}."
    )
    return (
        f"No run in {source.name} has a message id{f' in {field!r}' if field else ''}, so runs are tied to tasks by "
        f"worker, values and time. Set columns.message_id to the id of one message, and not of a conversation. "
        f"{hint if keys else ''}"
    ).strip()
