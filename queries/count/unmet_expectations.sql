-- One row is one request whose work stopped to ask a person.
create view paused_requests with (defer_binding) as
select request_id from task_lives where is_interrupted union all select request_id from acts where is_paused;

-- One row is one operation that a request expects more often than it happened or was reported done.
-- Empty unless any: from expectations
create table unmet_expectations as
with doubtful as (
    from expectations
    anti join (select request_id, tool, ask, 1 as count_expected from acts where effect_no is not null)
        using (request_id, tool, ask, count_expected)
    anti join approvals using (request_id)
),
done as (
    select
        tool, ask,
        -- A unique operation is done once for all requests.
        case when not (acts.is_unique and expects_all) then request_id end as request_id,
        greatest(
            count(effect_no) + count(*) filter (status = 'ok' and effect_no is null and not is_told),
            count(distinct call_no) filter (status = 'ok')
        ) as count_done,
    from acts
    semi join doubtful using (tool, ask)
    join tools using (tool)
    group by all
),
paused as (
    select digest(tool, ask) from doubtful semi join paused_requests using (request_id)
),
-- An effect that no task accounts for still gives the request what it asked for.
-- So does one beyond what its own request expects, since a run may work on a batch, be of another task, or only
-- carry a person's answer. A refusal is tied to nothing, so it may be to any request that paused.
unowned as (
    select tool, ask, shifted_at
    from (from acts semi join doubtful using (tool, ask) where effect_no is not null) as act
    left join expectations using (request_id, tool, ask)
    join (select tool, expects_all from tools) using (tool)
    qualify request_id is null
        or (count_expected is null and (
            is_task_guessed or act_no in (from batched) or is_ruled_out(act.request_id, act.tool)
            or task_no in (select task_no from task_lives where not is_queued and message_id is not null)
            or expects_all and (
                call_no is null or digest(tool, ask) in (from paused)
                or request_id in (select origin_id from approvals union all select request_id from lone_answers)
            )
        ))
        or (row_number() over (partition by request_id, tool, ask order by act_no) > count_expected
            and (bool_or(is_task_guessed) over (partition by request_id, tool, ask) or act_no in (from batched)))
),
-- A call that shows no values, or that the target has yet to settle, may have been for any of them.
unclear as (
    select distinct request_id, tool
    from acts
    left join (select call_no, returned_excluded from logged_calls) using (call_no)
    where (ask is null and (status = 'ok' or effect_no is not null)) or returned_excluded = 'unsettled'
),
fates as (
    select
        request_id,
        max(greatest(last_span_at, began_at, acked_at)) as last_seen_at,
        arg_max(acked_at is not null or trace = 'whole' or exited_at <= closes_at, (began_at, task_no)) is true
            as is_over,
        bool_and(trace in ('whole', 'log')) as is_traced,
        count(*) as count_tasks,
    from task_lives
    semi join doubtful using (request_id)
    group by request_id
),
ends as (
    select max(moment) as ends_at
    from (
        select max(sent_at) from queued_messages where is_due union all select max(began_at) from task_lives
        union all from last_event union all select max(shifted_at) from acts
    ) as moments(moment)
),
backlog as (
    select max(sent_at) as reached_at, max(began_at) as drained_at from task_lives
),
-- Of the messages that ask for it, the first to be due decides, unless it was cancelled.
wanted as (
    select
        doubtful.request_id, tool, ask,
        min(sent_at) filter (is_cancelled is not true) as wanted_at,
        min(greatest(sent_at, due_at)) filter (is_cancelled is not true) as wanted_by,
        bool_or(is_due) filter (is_cancelled is not true) is true as is_due,
    from (select request_id, tool, ask, unnest(message_ids) as message_id from doubtful) as doubtful
    join queued_messages using (message_id)
    group by all
),
asked as (
    select
        doubtful.*, source, is_unique, expects_all, is_due,
        wanted_at is null as is_cancelled,
        coalesce(case when has_waited then wanted_at end, first_sent_at) as asked_at,
        coalesce(case when has_waited then wanted_by end, first_sent_at) as due_at,
    from doubtful
    join tools using (tool)
    join wanted using (request_id, tool, ask)
    join (
        select request_id, min(sent_at) as first_sent_at, bool_or(due_at is not null or is_cancelled) as has_waited
        from queued_messages
        semi join doubtful using (request_id)
        group by request_id
    ) using (request_id)
)
select
    asked.request_id, asked.tool, asked.ask, source, asked_at, place, is_due, is_cancelled,
    count_expected - coalesce(count_done, 0) as count_missing,
    coalesce(count_tasks, 0) as count_tasks,
    coalesce(is_traced, false) as is_traced,
    greatest(last_seen_at, due_at) as last_seen_at,
    -- The evidence may end while the request is still on its way, or while the workers have yet to reach it.
    (is_over is not true or due_at > greatest(last_seen_at, asked_at)) and close_in_time() + greatest(
        last_seen_at, due_at, case when last_seen_at is null and asked_at >= reached_at then drained_at end
    ) > ends_at as is_pending,
from asked
cross join ends
cross join backlog
left join done
    on done.tool = asked.tool and done.ask = asked.ask
        and done.request_id is not distinct from case when not (is_unique and expects_all) then asked.request_id end
left join fates on fates.request_id = asked.request_id
asof left join (
    select *, count(*) over day as count_unowned
    from unowned
    window day as (partition by tool, ask order by shifted_at range between current row and interval 1 day following)
) as unowned
    on unowned.tool = asked.tool and unowned.ask = asked.ask and asked_at - exit_after_run() <= unowned.shifted_at
anti join unclear on unclear.request_id = asked.request_id and unclear.tool = asked.tool
where count_missing > 0
-- Each such effect serves one request, unless it is unique.
qualify (unowned.shifted_at < asked_at + longest_wait()) is not true
    or not (is_unique and expects_all) and count_unowned < row_number() over (
        partition by asked.tool, asked.ask, unowned.shifted_at order by is_cancelled, asked_at desc, asked.request_id
    );

-- One row is one such operation that is no longer wanted.
create table cancellations as select tool, asked_at, count_missing from unmet_expectations where is_cancelled;

-- Only if any: from cancellations
delete from unmet_expectations where is_cancelled;

-- A call that timed out may have left a record that has yet to settle.
-- Only if any: from sidelined_calls where excluded = 'unsettled'
update unmet_expectations
set is_pending = true
where digest(request_id, tool, ask) in (
    select digest(request_id, tool, ask)
    from acts
    semi join (from sidelined_calls where excluded = 'unsettled') using (call_no)
);

-- Nothing shows which of two messages with one id a task was for, so it may be that the other is still waiting.
-- Only if any: from shared_ids
delete from unmet_expectations where request_id in (from mixed_requests);

-- A request may expect a list as one operation, of which the target has a row for each element.
-- Only if any: from spread_calls
delete from unmet_expectations
where digest(request_id, tool, ask) in (
    select digest(request_id, tool, ask)
    from call_windows
    semi join spread_calls using (call_no)
    where status = 'ok' or call_no not in (select call_no from spread_elements where not is_made)
);
