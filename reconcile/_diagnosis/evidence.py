"""Each finding's evidence in a sentence or two. The names in braces are columns of `case_facts`, money or a verb."""

from itertools import compress
from string import Formatter

import polars as pl

from reconcile._diagnosis.words import decimals_by_currency

_REPEAT = "{subject} came {gap} {relative}."
_COUNTED = "Its amount is counted with another finding of this operation and month."
_TOOK = {True: "took", False: "may have taken"}  # by whether a target confirms it
_SIGNS = {
    "one_call": "One call, {earlier_call}, made both, so something below the agent sent it again.",
    "checkpointed": "Both came during call {earlier_call}, which only a checkpoint shows, and a checkpoint keeps only "
    "a node's last attempt. Its trace would decide.",
    "attempt_failed": "An attempt at call {earlier_call} failed or timed out, and the workflow tried again.",
    "interrupt": "The run was interrupted for a person, and the resume ran the call again under the same id, "
    "with no model turn between.",
    "resumed": "A later run took up the work again without asking the model first, as a resume does.",
    "after_failure": "Call {earlier_call} reported failure after {call_length} ({error}) yet {took} effect, "
    "and call {later_call} tried again.",
    "after_slow_call": "Call {earlier_call} took {call_length}, far longer than usual, and its result is not logged. "
    "It most likely timed out, and call {later_call} tried again.",
    "during_slow_call": "Call {earlier_call} took {call_length}, far longer than usual, and was still running when a "
    "later turn made call {later_call}. The agent had given up on it, or had not waited for it.",
    "delegation_failed": "Call {earlier_call} was a sub-agent's, whose own call failed or timed out. "
    "It was set to work again, and made call {later_call}.",
    "delegated_together": "Two sub-agents were at work at once, and made calls {earlier_call} and {later_call}.",
    "asked_together": "Calls {earlier_call} and {later_call} were both asked for before either began, "
    "as by two agents at work at once.",
    "unanswered": "Call {later_call} was asked for while call {earlier_call} had no answer on record. "
    "The agent had given up on it, or had not waited for it.",
    "step_retried": "Call {earlier_call} had succeeded, but the step around it failed. "
    "The framework ran the step again, and with it call {later_call}.",
    "both_listed": "One model response asked for both calls, {earlier_call} and {later_call}.",
    "one_turn": "Calls {earlier_call} and {later_call} belong to one model turn.",
    "asked_once": "The model asked once, and the framework ran it twice, as {earlier_call} and {later_call}.",
    "turn_lost": "Call {earlier_call} had succeeded, and {later_call} is not in the same response, "
    "so a later turn that the trace lacks asked again.",
    "asked_again": "Call {earlier_call} had not failed, and a later turn asked again with call {later_call}.",
    "no_turns": "One run made calls {earlier_call} and {later_call}, and shows no model turns. "
    "The model's responses would decide.",
    "waited_apart": "Call {later_call} had waited for a person only since call {earlier_call} was over, so it is no "
    "replay. The model's responses would decide.",
    "two_workflows": "Calls {earlier_call} and {later_call} are of two runs of a workflow: a retry, a reset, a child, "
    "a continuation or a second start. Their histories show which.",
    "woken": "A signal, a timer or a new run woke the workflow, which made call {earlier_call} and then "
    "{later_call}. What the workflow was then asked for would decide.",
    "attempts_unknown": "One activity made both, and its history does not say how often it was tried. "
    "A history that is exported once its last attempt is over would decide.",
    "suspended": "Call {earlier_call} was suspended after it {took} effect, and was replayed. "
    "Whether it waited or had taken too long would decide.",
    "two_attempts": "Calls {earlier_call} and {later_call} are of two attempts at one activity, which holds the "
    "agent's work. The workflow's history shows why the first ended.",
    "batch": "A run served a batch of messages, and nothing shows which of them this was for.",
    "one_context": "The target recorded one trace context for both, so one call most likely made them.",
    "untraced": "One task made both, and its calls are not all logged. Its full trace would decide.",
    "two_runs": "One task made calls {earlier_call} and {later_call}, and nothing ties them to one run. "
    "A run id or a parent span for both would decide.",
    "no_root": "Each call is a trace of its own, so nothing shows whether {earlier_call} and {later_call} are of one "
    "task. A span around each task would decide.",
    "two_roots": "Calls {earlier_call} and {later_call} are in one trace, whose work began anew after the first. "
    "The queue's deliveries would decide.",
    "lull": "Calls {earlier_call} and {later_call} are in one trace, whose work was over for a while between them. "
    "A span around each task, with its message id, would decide.",
    "run_reused": "The log gives calls {earlier_call} and {later_call} one run, but it began again or fell silent "
    "between them. The queue's deliveries would decide.",
    "restarted": "The step that made call {earlier_call} failed after it, and call {later_call} came afterwards. "
    "A retry policy may have started the agent again, with no memory of the first.",
    "model_failed": "A request to the model failed after call {earlier_call}, and call {later_call} came afterwards. "
    "A retry policy may have started the agent again, with no memory of the first.",
    "restart_in_call": "Both are of call {later_call}, but its process ended or began between them. "
    "Whether its record covers several attempts would decide.",
    "step_resumed": "The step that made call {earlier_call} was suspended after it. On its resume it ran from its "
    "top, and made call {later_call}.",
    "crash_nearby": "The first has no call, and a process ended ({exit_reason}) just after it, "
    "which would have erased its trace.",
    "no_lineage": "Nothing shows which task made one of them. The queue and the traces would decide.",
    "shared_id": "A message id of request {request_id} seems to be given to different messages. "
    "Ids that are distinct across queues, and never used again, would decide.",
    "another_message": "Two messages, {earlier_message} and {later_message}, asked for the same operation.",
    "another_request": "Two requests, {earlier_request} and {later_request}, asked for an operation "
    "that should happen only once.",
    "overlap": "A second task took message {later_message} after {task_gap}, on {later_worker}, "
    "while the first was still at work on {earlier_worker}.",
    "overtaken": "Message {later_message} waited on {later_worker} until the queue gave it to {earlier_worker} too, "
    "and both worked on it.",
    "overlap_unnamed": "Two runs overlapped, and nothing shows whether they had one message. "
    "The message id on each trace would decide.",
    "shut_down": "Call {earlier_call} was cut short, though it {took} effect. Its process, on {earlier_worker}, "
    "then ended ({exit_reason}), and the work was replayed.",
    "cancelled": "Call {earlier_call} was cut short, by a time limit or a shutdown, and the message was delivered "
    "again. Process events would show whether its worker ended then.",
    "run_failed": "A call for it failed ({error}), though it {took} effect. The run ended in error, "
    "and the message was delivered again.",
    "step_failed": "The step that made call {earlier_call} failed, though the call {took} effect, "
    "and the message was delivered again.",
    "resumed_unseen": "Call {earlier_call} has no answer in the checkpoints, and its step was run again. "
    "Deliveries and process events would show whether its worker had died, or was still at it.",
    "run_stopped": "A call for it failed ({error}), though it {took} effect. The run ended there, "
    "and the message was delivered again.",
    "gave_up": "A call for it failed ({error}), though it {took} effect. The run shows no error, "
    "and the message was delivered again. Whether its job failed would decide.",
    "died": "The process of the first task, on {earlier_worker}, ended ({exit_reason}) {exit_gap} into it, "
    "and the work was replayed.",
    "held_together": "The first run finished, but its worker, {earlier_worker}, held several messages at once. It was "
    "gone before it acknowledged them, and all were replayed.",
    "acknowledged": "The first task was acknowledged, yet message {later_message} came again after {task_gap}.",
    "outlived": "The first run ended and its process lived on, yet the work came in again {task_gap} after it.",
    "broke_off": "The trace of the first task breaks off, as when its process dies, and the work was replayed.",
    "vanished": "The process of the first task, on {earlier_worker}, was never seen again, and the work was replayed.",
    "inside_later_call": "Both came during call {later_call}, and the task before it has no end on record. "
    "Whether that was still at work would decide.",
    "no_exit": "The first run finished, no process ended then, and the work came in again {task_gap} after it.",
    "exit_nearby": "A process ended just as the first run finished, and the work was replayed. "
    "The trace does not name its process.",
    "no_events": "The first run finished, and the work came in again {task_gap} after it. "
    "Process events would show whether its worker died before the acknowledgement.",
    "soon_after": "The first task's end is not on record, and the second began {task_gap} after it, "
    "within one usual run.",
    "moved_on": "The first task's end is not on record, but its worker lived and had taken other work "
    "before the message came again.",
    "long_after": "The first task's end is not on record, but its worker lived, and the second began "
    "{task_gap} after it, later than any usual run ends.",
    "no_end": "The work came in again after {task_gap}, and the first task's end is not on record. "
    "Its trace, or its acknowledgement and process events, would decide.",
    "unacknowledged": "Every call for it reported failure ({error}), yet the target has {effect_id}.",
    "orphan": "No call matches {effect_id}, and no task with an incomplete trace could have made it.",
    "orphan_repeat": "No call or task accounts for {effect_id}, and another effect has the same unique values: "
    "check whether the customer got it twice.",
    "orphan_near_repeat": "No call or task accounts for {effect_id}, and the agent made an effect with the same values "
    "close to it in time: check whether the customer got it twice.",
    "orphan_no_queue": "No call matches {effect_id}. Without the queue's deliveries, "
    "a trace that was lost whole would look the same.",
    "untraced_task": "No call for {effect_id} is logged; a task with an incomplete trace may have made it.",
    "untraced_alone": "No call for {effect_id} is logged, and the evidence is too thin to call it an orphan.",
    "lost": "Call {call_id} reported success, and the target has no effect for it.",
    "lost_again": f"Call {{call_id}} reported success, and the target has no effect for it. {_COUNTED}",
    "missing_again": f"Request {{request_id}} too expects this unique operation, which has no effect. {_COUNTED}",
    "absorbed": "Call {call_id} repeated an operation and made no further effect.",
    "missing": "Request {request_id} expects this operation. It has no effect, and no call that reported success.",
    "never_delivered": "Request {request_id} expects this operation, and its message never reached a worker.",
}
_DOUBTS = {
    "calls_only": "Call {later_call} repeats call {earlier_call}; only the target's records can confirm a duplicate.",
    "after_reversal": f"{_REPEAT} The original was fully reversed, so the repeat may have been wanted.",
    "other_currency": f"{_REPEAT} A refund was made in another currency, so no sum says what is owed.",
    "opposite": f"{_REPEAT} The target has amounts of both signs for these values, so one may reverse another.",
    "instalment": f"{_REPEAT} It may be part or all of what was owed, so compare the amounts before reversing it.",
    "unknown_expectation": f"{_REPEAT} No message lists what its request expects, and some expect one thing twice.",
    "disclaimed": f"{_REPEAT} The target's record of one of them says that it failed, or is a draft or a test.",
    "other_customer": f"{_REPEAT} They are of different customers, who may each have an operation with these values.",
    "other_amount": "{subject} came {gap} {relative}, with equal values but for the amount. "
    "Their request expects only one of the two.",
    "guessed_request": f"{_REPEAT} Only time ties them to one request, and one may have been someone else's.",
    "one_trace": f"{_REPEAT} Only their trace ties them to one request, and its caller may have sent two.",
    "outliving": f"{_REPEAT} One of the calls began after its `journal.run` had ended or yielded, "
    "and may be of another message.",
    "reused_id": f"{_REPEAT} One of them has no call, and the target has other values under its id too.",
    "coarse_time": f"{_REPEAT} The target's times are too coarse to tie both to one call, "
    "so one may have been someone else's.",
    "shared_target": f"{_REPEAT} Another tool writes to the same target, and may have made one of them.",
    "uncalled": f"{_REPEAT} No call of this tool is on record, so someone else may have made them.",
    "withdrawn": f"{_REPEAT} `where` leaves out a later state of one of them, which may have been undone.",
    "batched": f"{_REPEAT} Its run may have served several requests, as a batch does.",
    "shared_id": f"{_REPEAT} They may be of two requests.",
    "woken": f"{_REPEAT} It may have been wanted anew.",
    "undone": f"{_REPEAT} Another call undid or changed that in between, so it may have been wanted anew.",
    "setback": f"{_REPEAT} The earlier one {{setback}}, so it may have been wanted anew.",
    "merged_values": f"{_REPEAT} Their calls gave different values, which the target stores alike.",
    "quantity": f"{_REPEAT} Its call gives a quantity, and this tool seems to make a row for each unit.",
    "reported": f"{_REPEAT} Call {{call_id}} reported making several with these values, so it may have meant to.",
    "unknown_request": "{subject} came {gap} {relative}, with equal values. "
    "Nothing shows whether one request or two lay behind them.",
}
_KEYS = {
    "changed_key": "The idempotency key changed from {earlier_key} to {later_key}.",
    "same_key": "Both carried the idempotency key {earlier_key}, and the target did not honour it.",
}
_VARIANTS = {"replay_swap": "Another operation of the same request never happened."}
_FLAGS = {
    "has_other_amount": "Its amount differs: {money}, against {original_money} for the original, {original_effect_id}.",
    "is_reopened": "The original's refund is taken to be the one recorded for a later duplicate. "
    "If that one was refunded by itself, the original's refund belongs here: do not make it again.",
    "is_disputed": "The customer disputed {disputed_id}, and the evidence does not show what the bank gave back. "
    "Check that before refunding.",
    "has_pending_refund": "A refund of {awaited_id} was pending, and is credited only once a row shows its success. "
    "Check that before refunding.",
    "may_have_failed": "A refund of {refunded_id} has failed, or a later row no longer shows it.",
    "may_count_twice": "A refund of one effect and the one recorded for another both count, and may be one.",
    "has_foreign_credit": "A refund of {original_effect_id} is credited to it, and may be another customer's.",
    "has_refunded_original": "A refund of {original_effect_id} is on record, and may have been for this one.",
    "has_early_refund": "A refund of {early_refunded_id} came before any repeat, and is credited all the same. "
    "If it had another reason, that much more is open.",
    "is_void": "The record that it returned is marked as {void_state}. If that was meant, do not do it again.",
    "has_no_result": "Only its span's status says so. Its result is not on record, and may have told of a failure.",
    "has_paused": "Its work stopped to ask a person, who may have refused or not answered yet.",
    "may_wait": "No work on it is on record. If it is delayed, it may yet run, and it may have been cancelled: "
    "look in the queue first.",
    "has_repair": "The target does have {repair_id}, {repair_gap}, with the same values and no known request. "
    "If that is this one, or was made in its place, do not do it again.",
    "has_substitute": "The target does have {substitute_id}, which this request made with values that it does not "
    "expect. If that was made in its place, do not do it again.",
}
_CAUTIONS = {
    "unpaid": "The target shows that {cautioned} may not be paid in full. Refund no more than was paid too much.",
    "refunds_unseen": "No row of {cautioned} could show a refund, and its source lists none. "
    "Check that before refunding.",
    "refund_left_out": "`where` leaves out {cautioned}, a negative row with the same values, which may be its refund. "
    "Check that before refunding.",
    "underpaid": "Without its duplicates, less is paid than the `worth` in request {cautioned}. "
    "If the rest is due, give back only the excess.",
}
_UNKNOWN = {
    "setback": "did not stand",
    "earlier_worker": "an unnamed worker",
    "later_worker": "an unnamed worker",
    "exit_reason": "for no stated reason",
    "call_length": "a while",
    "error": "beside one that succeeded",
}


def with_evidence(facts: pl.DataFrame) -> pl.DataFrame:
    kinds = ("finding", "doubt", "sign", "key_sign", "variant", "caution", *_FLAGS)
    groups = facts.with_row_index().partition_by(*kinds, as_dict=True)
    worded = [group.with_columns(evidence=_filled(_template(*key))) for key, group in groups.items()]
    if not worded:
        return facts.with_columns(evidence=pl.lit(None, pl.String))
    return pl.concat(worded).sort("index").drop("index")


def _template(
    finding: str,
    doubt: str | None,
    sign: str | None,
    key_sign: str | None,
    variant: str | None,
    caution: str | None,
    *flags: bool,
) -> str:
    opening = _REPEAT if finding == "duplicate" else _DOUBTS.get(doubt or "")
    sentences = [opening, sign and _SIGNS[sign], _KEYS.get(key_sign or ""), _VARIANTS.get(variant or "")]
    template = " ".join(filter(None, [*sentences, *compress(_FLAGS.values(), flags), _CAUTIONS.get(caution or "")]))
    return template.replace("{took}", _TOOK[doubt != "calls_only"])


def _filled(template: str) -> pl.Expr:
    pieces = []
    for text, name, _, _ in Formatter().parse(template):
        pieces.append(pl.lit(text))
        if name and name.endswith("money"):
            pieces.append(_money(name.removesuffix("money")))
        elif name:
            pieces.append(pl.col(name).fill_null(_UNKNOWN.get(name, "(unknown)")))
    return pl.concat_str(pieces)


def _money(whose: str) -> pl.Expr:
    """As `amount_text` writes it, with its currency."""
    currency = pl.col(f"{whose}currency")
    parts = pl.col(f"{whose}amount").cast(pl.String).str.split(".")
    decimals = currency.replace_strict(decimals_by_currency(), default=2)
    fraction = parts.list.last().str.strip_chars_end("0").str.pad_end(decimals, "0")
    number = (parts.list.first() + "." + fraction).str.strip_suffix(".")
    return pl.concat_str(number, currency, separator=" ", ignore_nulls=True)
