"""The one thing to add that would settle the most open cases."""

from reconcile._config import Config
from reconcile._database import Database
from reconcile._diagnosis.summary import NextSource

# What would settle an open case: the first that the configuration lacks, else the last.
_TRACES = ("traces", "Add the agent's traces as a source with the role traces.")
_DELIVERIES = ("tasks", "Add the queue's deliveries as a source with the role tasks.")
_EVENTS = ("events", "Add the workers' starts and exits as a source with the role events.")
_ALL_SPANS = ("", "Export every span: turn off sampling, and export each span as it ends.")
_OWN_SPANS = ("", "Give the work on each message a span of its own, with its message id.")
_TIMEOUTS = ("", "Record a timeout on the span of the call that the agent gives up on.")
_STANDING = ("", "Look in the target for what stands now, and record it with `reconcile resolve`.")
_SETTLERS = {
    "calls_only": [("", "Add the target's records as a source with the role effects.")],
    "unknown_request": [
        ("messages", "Add the queue as a source with the role messages, with its request_id."),
        ("", "Record the message id with each call, and one request_id for all the messages of a request."),
    ],
    "after_reversal": [("", "Map reversed_time if refunds lack it. Else ask whether the repeat was wanted.")],
    "other_currency": [("", "Compare the refund with the repeat by hand, and record it with `reconcile resolve`.")],
    "opposite": [("", "Compare the rows by hand, or export each payment with what was given back as reversed.")],
    "instalment": [("", "Compare the amounts with what was owed, and record it with `reconcile resolve`.")],
    "unknown_expectation": [("", "Export every request's message, with the fields that `expects` names.")],
    "disclaimed": [("", "Leave out with `where` the rows that failed, or are drafts or tests.")],
    "other_customer": [("", "Add to `match` the customer or the tenant, if their numbers may collide.")],
    "other_amount": [("", "Leave the amount out of `match`, or list every charge in `expects`.")],
    "outliving": [("", "Open `journal.run` in the worker that makes the call, or start the pool before any run.")],
    "reused_id": [("", "Map `effect_id` to a field that is never used again.")],
    "coarse_time": [("", "Export the target's times with their seconds.")],
    "shared_target": [_TRACES, ("", "Give the tools `expects`, or keep the traces of all tasks.")],
    "uncalled": [("", "Name the tool as the traces do, and trace its executions.")],
    "withdrawn": [("", "Map the state that undoes an effect to reversed, in place of leaving it out with `where`.")],
    "woken": [("", "Give each call a value that names what was asked, such as a request's id, and add it to `match`.")],
    "attempts_unknown": [("", "Export the workflow's history again once the activity's last attempt is over.")],
    "restart_in_call": [("", "Record each attempt at a step as a call of its own.")],
    "suspended": [("", "Look in the runtime's journal for why the call was suspended.")],
    "resumed_unseen": [("", "Add the queue's deliveries as a source with the role tasks.")],
    "run_reused": [("", "Add the queue's deliveries as a source with the role tasks.")],
    "undone": [_STANDING],
    "setback": [_STANDING],
    "merged_values": [("", "Add to `match` a field that the target keeps whole.")],
    "quantity": [("", "List each unit in `expects`, or record with `reconcile resolve` that they were wanted.")],
    "batch": [_OWN_SPANS],
    "batched": [_OWN_SPANS],
    "lull": [_OWN_SPANS],
    "reported": [("", "Add to `match` a field that tells one call's records apart, or list each in `expects`.")],
    "shared_id": [("", "Map message_id to a field that is distinct across queues, and never used again.")],
    "guessed_request": [
        _TRACES,
        ("", "Record tool arguments in every trace, or set `expects` for the tool."),
    ],
    "no_turns": [("", "Trace the model's responses, or log the turn with each call.")],
    "waited_apart": [_TRACES, ("", "Trace the model's responses, with the calls that they ask for.")],
    "gave_up": [("", "Give each task a root span, with the status error when its job fails.")],
    "two_workflows": [("", "Read in each workflow's history why a new run began.")],
    "during_slow_call": [_TIMEOUTS],
    "two_attempts": [("", "Read in each workflow's history why the activity was tried again.")],
    "unanswered": [_TRACES, _TIMEOUTS],
    "two_runs": [("", "Trace each task under one root span, or log a run_id with each call.")],
    "no_root": [("", "Trace each task under one root span.")],
    "cancelled": [_EVENTS, ("", "Name each process alike in the traces and in the events.")],
    "two_roots": [_DELIVERIES, _ALL_SPANS],
    "one_trace": [_DELIVERIES, ("", "Put each request's id on its span, and map it as the traces' message_id.")],
    "restarted": [("", "Log each attempt of the agent's step as a delivery, with the role tasks.")],
    "model_failed": [("", "Log each attempt of the agent as a delivery, with the role tasks.")],
    "checkpointed": [_ALL_SPANS],
    "untraced": [_TRACES, _ALL_SPANS],
    "no_lineage": [_TRACES, _DELIVERIES, _ALL_SPANS],
    "overlap_unnamed": [("", "Record the message id on each trace, and map it as message_id.")],
    "no_events": [_EVENTS, ("", "Name the process in each delivery's worker, or map ack_time.")],
    "inside_later_call": [_EVENTS, _ALL_SPANS],
    "no_end": [_TRACES, _EVENTS, _ALL_SPANS],
}


def next_source(db: Database, config: Config) -> NextSource | None:
    counts: dict[str, int] = {}
    for sign, count in db.execute("""
        select coalesce(doubt, sign), count(*) from case_facts
        where (doubt is not null or cause = 'undetermined') and case_id not in (select case_id from decided)
        group by all order by all
    """).fetchall():
        advice = next(advice for role, advice in _SETTLERS[sign] if not config.having(role))
        counts[advice] = counts.get(advice, 0) + count
    if not counts:
        return None
    advice = max(counts, key=counts.__getitem__)
    return NextSource(advice=advice, cases=counts[advice])
