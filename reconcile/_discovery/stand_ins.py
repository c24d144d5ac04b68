"""Where no arguments were logged, a target's rows stand in for the calls."""

from reconcile._discovery import words
from reconcile._discovery.evidence import Call, Evidence, Group
from reconcile._discovery.operations import is_recipient
from reconcile._discovery.table import ALIASES, GIVEN, Field

_OURS = ("effect_id", "time", "reversed", "idempotency_key", "traceparent")


def stand_ins(target: Group, evidence: Evidence) -> tuple[list[Call], dict[str, str]]:
    """A call for each row, and argument = field for the fields that a caller would have given."""
    ours = {"id", *map(target.columns.get, _OURS)}
    if (own := target.column("effect_id")) and "effect_id" not in target.known and _is_callers(own, evidence):
        ours.discard(own.name)
    usable = [each for each in target.table if each.name not in ours and _may_be_given(each)]
    usable = [each for each in usable if not _is_serial(each, target, evidence)]
    amounts = [each for each in usable if each.name in words.AMOUNT and each.is_number]
    read = target.table.fields.get(GIVEN + "amount")  # of an order's many totals, the one that the format reads
    amounts = [
        each for each in amounts if read and each.counts == read.counts and "current" not in each.name
    ] or amounts
    amount = sorted(amounts, key=lambda each: -words.AMOUNT.rank(each.name))[:1]
    references = [each for each in usable if words.leaf_of(each.name) in words.REFERENCE and each.is_code]
    if any(each.filled >= 0.95 for each in references):
        recipients = [each for each in usable if is_recipient(each, target.name, target) and each.filled >= 0.95]
        # A format has one recipient under several names. A list of them all is the same in each row of a message.
        recipients.sort(key=lambda each: (not each.is_list, each.name not in words.RECIPIENT))
        usable = [*references, *recipients[:1], *amount]
    elif target.given and len(target.roles) == 1:  # most of a provider's fields are its own
        customer = target.column("customer")
        party = [each for each in usable if customer and each.counts == customer.counts]
        told = [each for each in usable if each.top == "metadata" or words.leaf_of(each.name) in words.CONTENT]
        places = [each for each in usable if each.name in words.PARENT]
        usable = [*party[:1], *amount, *places, *told] or usable
    fields: dict[str, str] = {}
    for each in usable:
        name = words.leaf_of(each.name)
        fields[each.name.replace(".", "_") if name in ("", *fields) else name] = each.name
    calls = [
        Call({name: row.cells[field] for name, field in fields.items() if field in row.cells}, row.start, row.end)
        for row in target.table.rows
    ]
    return calls, fields


def _is_callers(own: Field, evidence: Evidence) -> bool:
    """A reference that the queue holds was not made by the target, though the target may have no other id."""
    asked = [each for group in evidence.having("messages", "tasks") for each in group.table]
    return own.name in words.REFERENCE and any(
        each.name in words.REFERENCE and each.top not in words.RESULT and own.share(each.counts.__contains__) >= 0.8
        for each in asked
    )


def _is_serial(each: Field, target: Group, evidence: Evidence) -> bool:
    """A number that the target gives to each record, beside its id. A duplicate has another."""
    rows = [row for row in target.table.rows if each.name in row.cells]
    own = target.column("effect_id")
    if each is own or each.top == "metadata" or _is_callers(each, evidence):
        return False
    if own and target.table.count_varying(each, own.name):
        return False
    if all(row.value(each.name) in row.cells.get(ALIASES, ()) for row in rows):
        return True
    # One run may rightly place two equal orders, and beside calls only the checkout keeps them from being accused.
    return bool(target.given) and target.format == "shopify" and not evidence.calls and each.name in words.CHECKOUT


def _is_row_number(each: Field) -> bool:
    """It differs between an effect and its repeat, so it would hide every duplicate."""
    if not all(value.isdecimal() and len(value) < 10 for value in each.counts):
        return False
    numbers = sorted(map(int, each.counts.elements()))
    is_run = len(numbers) >= 5 and numbers[0] <= 1 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    is_named = any(each.name in names for names in (words.REFERENCE, words.PARTY, words.AMOUNT))
    # As a seat's row is, or a mail's place in a series.
    may_be_a_place = each.name.lower().startswith(("row", "line", "seq")) and each.variety < 0.9
    return (each.name in words.ROW_NUMBER and not may_be_a_place) or (is_run and not is_named)


def _may_be_given(each: Field) -> bool:
    if each.name in words.PARENT:
        return True
    if each.is_time or each.is_like("true|false|https?://.*") or (each.depth > 1 and each.name not in words.CONTENT):
        return False
    if each.name in words.STATUS or each.name in words.ERROR or each.name in words.REVERSED or _is_row_number(each):
        return False
    # An id that never repeats is the target's own, unless it is named as the caller's.
    is_callers = each.name in words.REFERENCE or each.name in words.PARTY or each.top == "metadata"
    return is_callers or each.variety < 1 or each.name not in words.ID
