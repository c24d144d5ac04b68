"""A source's `columns` and `where`, and the tools' `match` and `expects`, as SQL over its stored rows."""

import re
from collections.abc import Callable, Iterable
from itertools import starmap

from reconcile._config import Condition, Config, Source, Tool
from reconcile._database import literal, pointer
from reconcile._schema import CANCELLED, CRASHED, MAPPED_ONLY, PLAIN_FORMATS, ROLES, plain_name
from reconcile._store.manifest import Part
from reconcile.queries._disclaimers import disclaimers
from reconcile.queries._fields import Field, for_each_element, holders, is_list, value_at, values_at
from reconcile.queries._row import Row

_COLUMNS = sorted({column for role in ROLES.values() for column in role.columns})
_TIES = (
    *("is_final", "is_disputed", "is_unpaid", "has_pending_refund", "setback"),
    *("sequence", "same_as", "aliases", "reverses", "has_more"),
)
_AMOUNT = re.compile("amount|total|sum|value|cents", re.IGNORECASE)
_OWN_STATUS = re.compile(r"((order|payment|financial|charge|transaction)[\W_]?)?(status|state)", re.IGNORECASE)
_MATCHED = "struct(tool varchar, match_values varchar[])[]"
_EXPECTED = "struct(tool varchar, match_values varchar[], amount varchar, currency varchar)[]"
_KEYS = "struct(field varchar, name varchar, is_telling boolean)[]"
# Many keys hold a yes or a number, or fit a pattern, so such a value does not show which of them is meant.
_TELLING = re.compile(r"(?is)(?!(true|false|yes|no)$)[^*]*[^\W\d]{2}[^*]*")
_FLAGS = {"true": r"t(rue)?|y(es)?|1(\.0+)?", "false": r"f(alse)?|no?|0(\.0+)?"}
# A year before 1990 stands for none.
_FLAG_OR_TIME = _FLAGS["true"] + r"|1\d{9,}(\.\d+)?|(.*[^\d.]|\d\d?\.\d\d?\.)?(199\d|2[01]\d\d)(\D.*)?"
_NO_FIELD = ("null::varchar", "")


def mapped_records(config: Config, source: Source, stored: str, parts: Iterable[Part]) -> str:
    parts = [part for part in parts if part.source == source.name]
    row = Row(source, {field for part in parts for field in part.fields})
    is_plain = all(part.format in PLAIN_FORMATS for part in parts)
    given = [*ROLES[source.role].columns, *_TIES]
    given_as = {name: "null::varchar" if is_plain else f"given_cells[{n}]" for n, name in enumerate(given, 1)}

    def column(name: str) -> str:
        located = row.locate(field := source.columns.get(name) or name, is_amount=name in ("amount", "reversed"))
        if is_list(field):
            return f"as_one_column({values_at(*located)})"
        if source.columns.get(name) or is_plain:
            return value_at(*located)
        # A format's own reading of a column stands even where it is null: Stripe's `amount` is in cents.
        own, cell = given_as[name], value_at(*located)
        return f"coalesce({own}, case when {cell} is null or json_exists(given, '{name}') then null else {cell} end)"

    found = {*source.columns, *filter(row.has, set(ROLES[source.role].columns) - MAPPED_ONLY)}
    held = [name for name in ROLES[source.role].columns if name in found]
    filled = {name: f"nullif({name}, '')" for name in held}
    trimmed = "".join(f"trim({column(name)}) as {name}, " for name in filled)
    columns = ", ".join(f"{filled.get(name, 'null::varchar')} as {name}" for name in _COLUMNS)
    is_wanted = _all_hold(source.where, lambda each: _is_met(each, row))
    tools = config.tools.values()
    matched = [_matched(tool, row) for tool in tools if tool.effects == source.name]
    asks = source.role in ("messages", "tasks")
    expected = [_expected(tool, row) for tool in tools if tool.expects and asks]
    asked = [field for tool in tools for field in tool.expects.values() if asks]
    return f"""
        select {literal(source.name)} as source, {literal(source.role)} as role, {literal(source.timezone.key)} as zone,
            {literal(source.date_order or "")} as date_order, {literal(source.decimal_mark or "")} as decimal_mark,
            place, reading_no, problem, record, {columns},
            -- Whether a refund counts is settled later, among the rows that `where` keeps.
            coalesce(
                nullif(excluded, 'reversal'),
                case when problem is null and {_is_acknowledgement(source, row)} then 'acknowledgement' end,
                case when problem is null and not ({is_wanted}) then 'filtered' end,
                excluded
            ) as excluded,
            {disclaimers(source, row)},
            {_stand_ins(source, row)},
            {_hidden_field(source, asked, row)} as hidden_field,
            coalesce(
                {_says(source, "cancelled", CANCELLED, "cancel|revok|withdr")}, {_is_called_off(source, row)}
            ) as is_cancelled,
            {_says(source, "crashed", CRASHED, "crash|kill|died|lost|stal|zombie|orphan|abandon")} as has_crashed,
            {bool(_AMOUNT.search(source.columns.get("reversed", "")))} as is_refund_amount,
            {bool(_OWN_STATUS.fullmatch(source.columns.get("reversed", "")))} as is_own_status,
            -- Under an id of the user's choice, a failed attempt and its retry may be one record.
            {given_as["is_final"]} = 'true' and {given_as.get("effect_id", "null")} = effect_id as is_final,
            {given_as["is_disputed"]} = 'true' as is_disputed,
            {given_as["has_pending_refund"]} = 'true' as has_pending_refund,
            {given_as["is_unpaid"]} = 'true' as is_unpaid, {given_as["setback"]} as setback,
            try_cast({given_as["sequence"]} as double) as sequence,
            {given_as["same_as"]} as same_as,
            json_extract_string({given_as["aliases"]}, '$[*]')::varchar[] as aliases,
            {given_as["reverses"]} as reverses, {given_as["has_more"]} = 'true' as has_more,
            {"end_time" in source.columns or row.has("end_time")} as has_end_times,
            {"due_time" in held} as has_due_times,
            [{", ".join(matched)}]::{_MATCHED} as matched,
            flatten([{", ".join(expected)}]::{_EXPECTED}[]) as expected
        from (
            select {trimmed} * from (
                select *,
                    json_extract_string(given, [{", ".join(map(pointer, given))}]) as given_cells,
                    {row.cells()}
                from ({stored})
            )
        )
    """


def _is_acknowledgement(source: Source, row: Row) -> str:
    """What `where` says of other fields, such as the queue's name, holds for these rows too if they have them."""
    if not (named := {plain_name(each.field) for each in source.acknowledged}):
        return "false"
    others = [each for each in source.where if plain_name(each.field) not in named]

    def is_met(each: Condition) -> str:
        may_lack = each in others and not each.is_negated
        return _is_met(each, row) + f" or list_count({values_at(*row.locate(each.field))}) = 0" * may_lack

    return _all_hold([*source.acknowledged, *others], is_met)


def _says(source: Source, column: str, states: str, names: str) -> str:
    """A 1 or a date says so only in a field that is named for it, and not in a status."""
    if not (field := source.columns.get(column)):
        return "null::boolean"
    pattern = f"{states}|{_FLAG_OR_TIME}" if re.search(names, field, re.IGNORECASE) else states
    return f"regexp_full_match({column}, {literal(pattern)}) is true"


def _is_called_off(source: Source, row: Row) -> str:
    """True for a message that `where` leaves out as cancelled, and else null."""
    tests = [
        f"({_is_met(each, row)}) = {each.is_negated} and regexp_full_match({value}, {literal(CANCELLED)})"
        for each in source.where
        if source.role == "messages" and not is_list(each.field)
        for value in [value_at(*row.locate(each.field))]
    ]
    return f"nullif({' or '.join(tests) or 'false'}, false)"


def _stand_ins(source: Source, row: Row) -> str:
    """Of each field that `where` needs: if it is empty, that and the keys with its value; else the keys beside it."""
    judged = ", ".join(literal(name) for each in source.where for name in source.spellings(each.field))
    needed = [each for each in source.where if not (each.is_negated or is_list(each.field))]
    empty = {each: f"coalesce(trim({value_at(*row.locate(each.field))}), '') = ''" for each in needed}
    may_count = _all_hold(source.where, lambda each: f"{_is_met(each, row)} or {empty.get(each, 'false')}")
    stand_ins, neighbours = [], []
    for each, is_empty in empty.items():
        is_telling = all(map(_TELLING.fullmatch, each.patterns))
        keys = f"({literal(each.field)}, key.name, {is_telling}) for key in {row.beside(each.field)}"
        fits = f"{_has_any('[key.text]', each)} and not list_contains([{judged}], key.name)"
        stand_ins.append(f"case when {is_empty} and {may_count} then [{keys} if {fits}] end")
        neighbours.append(f"case when not {is_empty} then [{keys}] end")
    lacked = (
        f"case when {is_empty} and {may_count} then {literal(each.field)} end" for each, is_empty in empty.items()
    )
    return f"""
        coalesce({", ".join([*lacked, "null::varchar"])}) as lacked_field,
        flatten([{", ".join(stand_ins)}]::{_KEYS}[]) as stand_ins,
        flatten([{", ".join(neighbours)}]::{_KEYS}[]) as neighbours
    """


def _hidden_field(source: Source, asked: list[str], row: Row) -> str:
    """A field that decides what the row means and lies in broken JSON or bytes, unless `where` rules the row out."""

    def is_hidden(field: str) -> str:
        return " or ".join(f"is_opaque({holder})" for holder in holders(*row.locate(field))) or "false"

    fields = filter(None, [*(each.field for each in source.where), source.columns.get("request_id"), *asked])
    tests = {is_hidden(field): field for field in fields}
    cases = " ".join(f"when {test} then {literal(field)}" for test, field in tests.items() if test != "false")
    may_count = _all_hold(
        source.where, lambda each: f"if({is_hidden(each.field)}, {not each.is_negated}, {_is_met(each, row)})"
    )
    return f"case when {may_count} then case {cases} end end" if cases else "null::varchar"


def _matched(tool: Tool, row: Row) -> str:
    values = ", ".join(starmap(row.argument, tool.match.items()))
    return f"{{'tool': {literal(tool.name)}, 'match_values': [{values}]}}"


def _expected(tool: Tool, row: Row) -> str:
    """One entry for each element of the lists that `expects` walks. A field outside a list holds for all of it."""

    def entry(fields: list[Field]) -> str:
        *values, amounts, currencies = fields
        amount = f"only_value({values_at(*amounts)})" if is_list(amounts[1]) else value_at(*amounts)
        if row.source.decimal_mark:
            amount = f"coalesce(by_mark(bare_amount({amount}), {literal(row.source.decimal_mark)}), {amount})"
        worth = f"'amount': {amount}, 'currency': only_value(list_distinct({values_at(*currencies)}))"
        return f"{{'tool': {literal(tool.name)}, 'match_values': [{', '.join(starmap(value_at, values))}], {worth}}}"

    asked = {name: tool.expects[name] for name in tool.match if name in tool.expects}
    fields = [(row.argument(name, field), "") if is_list(name) else row.locate(field) for name, field in asked.items()]
    prices = [
        row.locate(tool.worth[name], is_amount=name == "amount") if name in tool.worth else _NO_FIELD
        for name in ("amount", "currency")
    ]
    return for_each_element(fields, prices, entry)


def _all_hold(conditions: Iterable[Condition], is_met: Callable[[Condition], str]) -> str:
    return " and ".join(f"({is_met(each)}) = {not each.is_negated}" for each in conditions) or "true"


def _is_met(condition: Condition, row: Row) -> str:
    return _has_any(values_at(*row.locate(condition.field)), condition)


def _has_any(texts: str, condition: Condition) -> str:
    pattern = "|".join(_spellings(each.strip()) for each in condition.patterns)
    fits = f"regexp_full_match(nullif(trim(text), ''), {literal(f'(?is){pattern}')})"
    return f"list_bool_or([{fits} for text in {texts}]) is true"


def _spellings(value: str) -> str:
    """A pattern for it. Databases and data frames write a flag or a whole number in several ways."""
    if re.fullmatch(r"-?(0|[1-9][0-9]*)", value):
        return rf"{value}(\.0+)?"
    return _FLAGS.get(value.lower()) or ".*".join(map(re.escape, value.split("*")))


def mapped_spans(source: Source, stored: str) -> str:
    message_id = _span_value(source.columns.get("message_id", "messaging.message.id"))
    # A trace goes or stays whole.
    is_wanted = _all_hold(
        source.where, lambda each: f"bool_or({_has_any(_span_values(each.field), each)}) over (partition by trace_id)"
    )
    # These tracers write an attribute as JSON.
    unquoted = f"""trim({message_id}, if(regexp_matches(scope, 'mlflow|langfuse'), ' "', ' '))"""
    return f"""
        select {literal(source.name)} as source, * exclude (excluded, named_message),
            plain_id(nullif(named_message, '')) as message_id,
            coalesce(excluded, case when problem is null and not ({is_wanted}) then 'filtered' end) as excluded
        from (select *, {unquoted} as named_message from ({stored}))
    """


def _span_values(field: str) -> str:
    if is_list(field) and (argument := _argument(field)):
        return values_at("arguments", argument)
    return f"[{_span_value(field)}]"


def _span_value(field: str) -> str:
    key = field.removeprefix("extra.").removeprefix("attributes.")
    places = [f"list_filter(attributes, lambda pair: pair.key = {literal(key)})[1].value"]
    if field != "messaging.message.id":  # which no resource has, and looking costs a parse for each span
        places.append(value_at("resource", field))
    if (argument := _argument(field)) is not None:
        places.append(value_at("arguments", argument))
    return f"coalesce({', '.join(places)})"


def _argument(field: str) -> str | None:
    prefixes = ("arguments.", "gen_ai.tool.call.arguments.", "input.value.", "inputs.", "span_data.input.")
    return next((field.removeprefix(prefix) for prefix in prefixes if field.startswith(prefix)), None)
