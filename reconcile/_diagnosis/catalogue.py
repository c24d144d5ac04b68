"""The seven causes, each with its sign, check and remedy, and the other kinds of finding."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Cause:
    number: int
    title: str
    stage: str
    """Where it arises: at the `input`, in the `loop`, or in `transport`."""
    sign: str
    check: str
    today: str
    fix: str
    drill: str | None = None
    """The fault of `reconcile drill` that provokes it. No provider can make a model repeat itself."""


@dataclass(frozen=True)
class Kind:
    title: str
    gist: str
    """For a reader who knows none of these words."""
    meaning: str
    step: str
    is_note: bool = False


CAUSES = {
    "timeout_retry": Cause(
        1,
        "Retry after a timeout or error",
        "transport",
        sign="A call timed out or failed, yet took effect, and was made again.",
        check="Look up the failed call's time in the target: its effect is there, though the call reported failure.",
        today="Turn off automatic retries of this tool. Tell the model that after a timeout the outcome is unknown.",
        fix="Send an idempotency key made from the business operation, such as the order id. A tool call id changes "
        "when the model retries. If the target takes no key, look for the effect before retrying; that leaves a gap.",
        drill="lose-reply",
    ),
    "library_retry": Cause(
        2,
        "Silent retry in a library",
        "transport",
        sign="One call made several effects: something below the agent sent it again.",
        check="Count the requests in the target's or the proxy's access log during that one call.",
        today="Set retries to zero for writes in the HTTP client, the vendor's SDK and any proxy.",
        fix="Make one idempotency key for the operation and send it with every attempt; only then allow retries.",
        drill="error-after-commit",
    ),
    "model_loop": Cause(
        3,
        "The model asked again",
        "loop",
        sign="The call had succeeded, and the model asked for it again in a later turn.",
        check="Read the turn after the first call: did the model see a result that says plainly that it was done?",
        today="Make the tool's result say that the work is done, and refuse an equal call within one run.",
        fix="Key the effect on the business operation, not on the run and step, which a loop changes. "
        "For what cannot be undone, prepare in one tool and confirm in another.",
    ),
    "restart_replay": Cause(
        4,
        "Replay after a restart",
        "input",
        sign="The worker died, or the run was interrupted, after the effect and before it was recorded as done.",
        check="Find the worker's exit, or the interrupt, between the first effect and the second delivery.",
        today="Let workers finish their task before a deploy stops them, and check replayed tasks against the target.",
        fix="Write the operation to a ledger before doing it, and on a replay settle open entries against the target. "
        "Use the entry as the idempotency key.",
        drill="kill-after-effect",
    ),
    "parallel_calls": Cause(
        5,
        "Two calls in one response",
        "loop",
        sign="One model response asked for the same operation more than once.",
        check="Open that model response: it lists the calls, each with its own id.",
        today="Turn off parallel tool calls in the model's settings.",
        fix="Run writing tools one at a time, and drop equal calls. Running them in turn alone still runs both.",
    ),
    "input_duplicate": Cause(
        6,
        "The same request came in twice",
        "input",
        sign="A finished task was delivered again, or a second message carried the same request.",
        check="Compare the two deliveries on the queue: they have one message id, or one request.",
        today="Acknowledge as soon as the work is done, and stop the sender from submitting twice.",
        fix="Deduplicate at the input: store each request id under a unique constraint before the agent starts.",
        drill="deliver-twice",
    ),
    "multi_instance": Cause(
        7,
        "Two workers took one task",
        "input",
        sign="Two live workers ran the same message at once.",
        check="Hold the queue's lease or visibility timeout against the longest run, and count the schedulers.",
        today="Raise the lease above the longest run, or renew it while working. Run one scheduler.",
        fix="Claim each task atomically in the store, not in the agent, and key the effect on the business operation.",
        drill="two-instances",
    ),
}

# The variants that their cause's check and step would not reach.
OWN_REMEDIES = {
    "approval_resume": replace(
        CAUSES["restart_replay"],
        check="Find the interrupt between the two calls: resuming ran the interrupted step again from its top.",
        today="Move the call after the approval, or into a step of its own.",
    ),
    "double_dispatch": replace(
        CAUSES["library_retry"],
        check="Open the model's response: it asks for the call once, and the trace shows it run twice.",
        today="Refuse a tool call id that has already run, and look for a tool or a handler that is registered twice.",
    ),
}

KINDS = {
    "duplicate": Kind(
        "Duplicate",
        "done again",
        "The target did the same thing again.",
        "Undo the duplicate if it can be undone and is not already, and tell the customer.",
    ),
    "possible_duplicate": Kind(
        "Possible duplicate",
        "repeated, perhaps on purpose",
        "It looks repeated, and the evidence cannot tell whether it was wanted. It is kept out of the totals.",
        "Check with the target or the customer before reversing anything.",
    ),
    "lost_effect": Kind(
        "Lost effect",
        "reported done, not on record",
        "A call reported success, and the target has no record of it.",
        "Look it up in the target, and do it again if it is truly absent.",
    ),
    "missing_effect": Kind(
        "Missing effect",
        "asked for, never done",
        "A request asked for it, and it neither happened nor was reported done.",
        "Find out why the task gave up, and do it if it is still wanted.",
    ),
    "unacknowledged_effect": Kind(
        "Unacknowledged effect",
        "done, but reported failed",
        "It happened, though every call reported failure.",
        "Record it as done before anyone tries again.",
    ),
    "orphan_effect": Kind(
        "Orphan effect",
        "on record, not traced to the agent",
        "No call and no task accounts for it.",
        "Find out who else writes to this target.",
    ),
    "untraced_effect": Kind(
        "Untraced effect",
        "done, but not logged",
        "It happened, and the traces do not show its call.",
        "This note needs no action; any repeat has a case of its own. Fuller traces would remove it.",
        is_note=True,
    ),
    "absorbed_repeat": Kind(
        "Absorbed repeat",
        "asked again, done only once",
        "A call was repeated and made no second effect: a near miss.",
        "This note needs no action. Keep whatever protected this call.",
        is_note=True,
    ),
}

WITHOUT_EFFECT = ("lost_effect", "missing_effect", "absorbed_repeat")

# The lines of the two bridges, in order.
TASK_LINES = {
    "requests": "Requests",
    "not_delivered": "Not delivered",
    "resubmitted": "Resubmitted",
    "redelivered": "Redelivered",
    "carried": "Carried over the period's edge",
}
EFFECT_LINES = {
    "calls": "Calls",
    "no_effect": "Failed, paused or unfinished",
    "absorbed": "Absorbed repeats",
    "lost": "Lost",
    "unverified": "Unverified",
    "silent_retries": "Silent retries",
    "unlogged": "Made without a logged call",
    "orphans": "Orphans",
    "carried": "Carried over the period's edge",
}
