"""Puts each gap into a sentence that says how to close it."""

from typing import Any

from reconcile._config import Config
from reconcile._database import Database, fetch_dicts
from reconcile._diagnosis.words import counted, minute

_GAPS = {
    "empty_source": "The source {source} is empty, so it shows nothing. Export it again.",
    "uncounted_source": "The source {source} has {rows}, and none that counts. Check its `format` and its `role`.",
    "empty_file": "The file {example} is empty, and {source} may lack rows from {first} to {last}. Export it again. "
    "If nothing happened then, delete it and forget it with `reconcile store --forget-file`.",
    "silent_source": "The source {source} has no rows in this period. Check the period, or add its export.",
    "no_effects": "The source {source} has {rows} in this period, and no effect among them. "
    "Check that its export reaches this period and holds the right records.",
    "unreached": "The source {source} may lack rows from {first} to {last}: "
    "they were removed before they were fetched, are older than its `since`, or were forgotten. "
    "Audit another period. Where it has a `since`, set that earlier; else ingest more often.",
    "forgotten": "The source {source} has no rows from {first} to {last}, nor any before, "
    "so it may have deleted them. If it never had any, set its `complete_since` to a date before this period.",
    "left_behind": "The source {source} seems to have been called {example}, whose stored rows are not audited. "
    "Give it that name again. If it has all of them, run `reconcile store --forget-source {example}`.",
    "no_target": "The tool {source} has no target, and only a target's records confirm an effect. "
    "Add a source with the role effects.",
    "rejected_rows": "The source {source} has {rows} that could not be read; the first is {first_bad}.",
    "unfiltered_files": "`where` leaves out {rows} of {source} whose file has no column {setting!r}, "
    "such as {example}. If it has another name there, add that to `aliases`.",
    "renamed_keys": "`where` leaves out {rows} of {source} for want of {setting!r}, whose value is in {example!r}. "
    "If that is its other name, add it to `aliases`. If not, name it in `where` with `not = []`.",
    "hidden_fields": "The source {source} has {rows} whose {setting!r} lies in broken JSON or in bytes, as when a text "
    "is cut short or is Avro; the first is {example}. Export them as whole JSON, or leave them out with `where` on "
    "another field.",
    "dropped_field": "`where` keeps no row of {source} from {first} to {last}, and leaves out {rows} for want of "
    "{setting!r}, far more than usual. If the agent stopped writing that field, filter by another.",
    "unmarked_own": "`where` leaves out {rows} whose id {source} returned, for want of a field. "
    "If the agent stopped writing that field, filter by another.",
    "has_more": "The source {source} ends at {first} on a page that says has_more. Export the remaining pages.",
    "untraced_tasks": "{tasks} in a row, from {first} to {last}, have no trace. Export the traces of that time.",
    "unverified_calls": "The source {source} cannot confirm {calls} from {first} to {last}: "
    "its export seems cut off there, or the calls show no values. Export that time again, or have the traces record "
    "each call's arguments and result.",
    "part_payments": "The source {source} has less than the `worth` of {operations} from {first} to {last}, such as "
    'that of request "{example}", and a further call made no effect. Check whether the rest is still owed.',
    "unlisted_ids": "The source {source} lacks some of the ids that {calls} from {first} to {last} returned in a list. "
    "Check whether those effects were lost, and that `returns` names only effects.",
    "filtered_calls": "The source {source} cannot confirm {calls} from {first} to {last}: "
    "`where` leaves their records out. Widen it, or leave the calls out too.",
    "unsettled_calls": "The source {source} has not yet settled the records of {calls} from {first} to {last}. "
    "Do not repeat them: audit again with a later export.",
    "unsettled_repeats": "The source {source} has {operations} from {first} to {last} with a surplus record that is "
    "still pending. If that settles, it is a duplicate: cancel it, or audit again with a later export.",
    "unclear_calls": "The source {source} has no effect for {calls} from {first} to {last}, and the log does not say "
    "whether that is a loss or a failure. Set `returns`, or log a status of ok or error, and an error only with a "
    "failure.",
    "unmatched_calls": "The source {source} has no effect with the values of {calls} from {first} to {last}, but "
    "one with other values during most of them. Check `match`, and that the log does not mask its values.",
    "overdue_effects": "The source {source} has an equal effect only long after {operations} from {first} to {last}. "
    "If it can be that slow, as behind an outbox, set `late_effect = {setting}` under `[durations]`. "
    "If not, they were lost and someone else made them.",
    "withheld_calls": "The source {source} shows that the mail of {calls} from {first} to {last} went to a copy, and "
    "not to the recipient that was named; the first is {example}. Check whether it is still owed.",
    "relabelled_effects": "The source {source} has {effects} from {first} to {last} that equalled an earlier one until "
    "one of the two was edited; the first is {example}. Check whether it is a duplicate that someone relabelled.",
    "unmade_elements": "The source {source} has rows for only a part of the list of {calls} from {first} to {last}; "
    "the first is {example}. Look for the rest in the target.",
    "uncalled_effects": "Most effects of {source} have no call, though the agent was at work ({effects}), so no loss "
    "would show. Check the tool's name, and that its executions are traced.",
    "rivalled_calls": "The source {source} has no sure effect for {calls} from {first} to {last}: an equal one nearby "
    "may be theirs, or another request's. Set `returns`, so that ids decide.",
    "rivalled_requests": "The source {source} has no sure effect for {operations} that requests expect, from {first} "
    "to {last}: an equal one may be theirs, or another request's. Keep the traces of all tasks.",
    "unsure_failures": "The source {source} has {effects} from {first} to {last} whose calls seem to have failed, "
    "beside an equal call that succeeded or in a trace with holes. Check whether the agent knows of them.",
    "missing_runs": "The source {source} lacks {runs} of workflows that went on in a new run, from {first} to {last}. "
    "Export each run by its run id.",
    "contested_ends": "The source {source} has {rows} from {first} to {last} that may end any of several calls, "
    "whose outcome is therefore unknown. Log a call id that is never used again, or the run id on every line.",
    "unlogged_effects": "The source {source} has {effects} from {first} to {last} that the log has no call for. "
    "A task was at work then, so a line or a span may be lost, or someone else wrote them.",
    "cached_calls": "The source {source} has no effect for {calls} from {first} to {last}, which at once returned the "
    "id of another request's. If a cache answered, each is a loss. If the two should be one, set `unique`.",
    "twin_calls": "The source {source} has no effect for {calls} from {first} to {last}, but an equal one nearby. "
    "That may be a loss, a harmless repeat, or one call on record twice. Record the message id with each call.",
    "unverified_requests": "The source {source} cannot confirm {operations} that requests expect, "
    "from {first} to {last}: its export seems cut off there, unless the workers had yet to reach them. "
    "Export that time again.",
    "pending_requests": "The evidence ends before {operations} that requests expect could happen. "
    "Audit again with later exports.",
    "unwatched_effects": "The source {source} has {effects} from {first} to {last}, "
    "that the evidence on the agent does not reach. "
    "The queue and the traces may be cut off or sampled, or someone else wrote them.",
    "alike_tools": "The tool {example} repeated {operations} of {source}, from {first} to {last}. If the two are one "
    "tool, those are duplicates: keep one table, and name the other in its `aliases`. If they do different "
    "things, say so with `aliases = []` in the table of {example}.",
    "keyless_effects": "The source {source} has {effects} without match values, "
    "which cannot be compared with any other. If a field has another name there, add that to `aliases`.",
    "edited_effects": "The source {source} has records that differ in their match values, though equal calls made "
    "them ({operations}, from {first} to {last}). If one was edited, it is a duplicate: match on fields that stay.",
    "reused_ids": "The source {source} has {ids} whose rows differ in both time and match values, from {first} to "
    "{last}. Each counts as one effect, and may be several. Map `effect_id` to a field that is never used again.",
    "matched_ids": "The source {source} has {ids} with rows at several times, from {first} to {last}, and the id is "
    "itself a match value, so a duplicate would count as one effect. Map `effect_id` to a field of each row's own, or "
    "if the rows are states of one record, keep one with `where`.",
    "failed_effects": "The source {source} has {effects} marked as failed. "
    "If nothing happened there, add {setting} to its `where`. To count them, add it with an empty list.",
    "draft_effects": "The source {source} has {effects} marked as a draft, beside an equal one that is none. "
    "If a draft does nothing, add {setting} to its `where`. To count drafts, add it with an empty list.",
    "test_effects": "The source {source} has {effects} of test mode among real ones. Add {setting} to its `where`.",
    "undelivered_runs": "The traces have {runs} from {first} to {last} whose deliveries are not on record. "
    "Export the deliveries of that time.",
    "undated_deliveries": "{tasks} from {first} to {last} are deliveries of a redelivered message, and share one time. "
    "Export the log lines around them.",
    "unheralded_processes": "{tasks} from {first} to {last} ran in processes that began after the last event. "
    "Export the events of that time.",
    "shared_ids": "The sources {source} seem to give {ids} to different messages, so requests are undercounted, "
    "and for those ids nothing is called missing or redelivered. Map `message_id` to a field that is distinct across "
    "queues, or audit each queue alone. If they are the same messages, map `request_id` in both.",
    "reused_message_ids": "The source {source} gives {ids} to several requests, so requests are undercounted, "
    "and for those ids nothing is called missing or redelivered. Map `message_id` to a field that is never used again.",
    "unlisted_messages": "{tasks} from {first} to {last} name a message that the queue's export lacks. "
    "Export the messages of that time.",
}


def gaps(db: Database, config: Config) -> list[str]:
    rows = fetch_dicts(db, "from gaps order by kind, source, first_at, setting, example")
    return [_gap(db, config, gap) for gap in rows]


def _gap(db: Database, config: Config, gap: dict[str, Any]) -> str:
    nouns = ("row", "task", "call", "operation", "effect", "run", "id")
    first, last = (gap[key] and minute(gap[key], config.timezone) for key in ("first_at", "last_at"))
    text = _GAPS[gap["kind"]]
    return (text.replace("from {first} to {last}", "at {first}") if first == last else text).format(
        source=gap["source"],
        setting=gap["setting"],
        example=gap["example"],
        first=first,
        last=last,
        first_bad=gap["kind"] == "rejected_rows" and first_bad_row(db, gap["source"], is_set_aside=True),
        **{f"{noun}s": counted(gap["count_rows"] or 0, noun) for noun in nouns},
    )


def first_bad_row(db: Database, source: str, *, is_set_aside: bool) -> str:
    query = """
        select concat_ws(', ', file, nullif(position, '')) || ': ' || problem
        from rejected where source = ? and is_set_aside = ? order by rowid limit 1
    """
    return str(db.execute(query, [source, is_set_aside]).fetchall()[0][0])
