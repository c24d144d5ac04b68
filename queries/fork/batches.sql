-- A batch is one run that serves several messages, and is credited to one of them.

-- One row is one task that has neither a run nor an effect.
create view idle_tasks with (defer_binding) as from task_lives anti join links using (task_no) where trace = 'none';

-- One row is one call for an operation that its request's `expects` rules out.
create view unasked_calls with (defer_binding) as
select run_no, task_no, tool, ask, shifted_at
from acts
semi join expectations using (request_id, tool)
anti join expectations using (request_id, tool, ask)
where call_no is not null and ask is not null;

-- One row is one run that is a batch.
create table batches (run_no ubigint);

-- It did what another request expects, which has nothing to show itself. Or the run may not be of its task at all.
-- Only if any: from unasked_calls where exists (from expectations)
insert into batches
with askers as (
    select tool, ask, taken_at, task_no in (select task_no from idle_tasks) as is_idle
    from (from expectations semi join unasked_calls using (tool, ask))
    join task_lives using (request_id)
)
select distinct run_no
from (
    select *, (trace = 'whole' and is_run_certain) is not true as is_unsure
    from unasked_calls
    join (select task_no, trace, is_run_certain from task_lives) using (task_no)
) as call
asof left join (from askers where is_idle) as idle
    on call.tool = idle.tool and call.ask = idle.ask and shifted_at + exit_after_run() >= idle.taken_at
asof left join askers as latest
    on call.tool = latest.tool and call.ask = latest.ask and shifted_at + exit_after_run() >= latest.taken_at
where shifted_at <= if(is_unsure, latest.taken_at, idle.taken_at) + interval 1 day;

-- Or it made several calls, and its worker took such a task in the same breath, which may have wanted one of them.
-- Only if any: from idle_tasks where has_call_log() and has_role('tasks')
insert into batches
with companions as (
    select distinct
        -- A request that does not say what it wants may want anything.
        digest(worker_name, tool, ask) as handle, delivered_at,
    from idle_tasks
    cross join (select tool from tools)
    left join expectations using (request_id, tool)
    where worker_name is not null or resolution_seconds < 1
),
calls as (
    select
        run_no, delivered_at, if(worker_name is null, interval 0 second, clock_jitter()) as reach,
        unnest([digest(worker_name, tool, each) for each in [ask, null]]) as handle,
    from (
        select run_no, task_no, tool, ask from logged_calls qualify count(*) over (partition by run_no, tool) > 1
    )
    join (select task_no, worker_name, delivered_at from task_lives) using (task_no)
)
select distinct run_no
from calls
asof join companions on calls.handle = companions.handle and calls.delivered_at + reach >= companions.delivered_at
where calls.delivered_at - reach <= companions.delivered_at;

-- One row is one act of a batch. Where just one request expects its operation, it is that one's, and else unknown.
-- Empty unless any: from batches
create table batch_acts as
with batched_acts as (
    select act_no, tool, ask, shifted_at from acts semi join batches using (run_no)
),
sole_askers as (
    select
        tool, ask, min(request_id) as owner_id, min(sent_at) as sent_at,
        case when count(*) = 1 then min(message_id) end as owner_message_id,
    from (from expectations semi join batched_acts using (tool, ask))
    join queued_messages using (request_id)
    group by tool, ask
    having min(request_id) = max(request_id)
)
select act_no, owner_id, owner_message_id
from batched_acts as act
left join sole_askers as asker
    on act.tool = asker.tool and act.ask = asker.ask and sent_at <= shifted_at + exit_after_run();

-- Equal effects go in turn to the requests that have none, if each finds one that had asked. None is then surplus.
-- Only if any: from batch_acts where owner_id is null
update batch_acts
set owner_id = dealt.request_id
from (
    with made as (
        select act_no, tool, ask, shifted_at, row_number() over (partition by tool, ask order by act_no) as rank
        from acts
        semi join (from batch_acts where owner_id is null) using (act_no)
        where effect_no is not null
    ),
    waiting as (
        select
            request_id, tool, ask, sent_at,
            row_number() over (partition by tool, ask order by sent_at, request_id) as rank,
        from (from expectations semi join made using (tool, ask))
        anti join (from acts anti join made using (act_no) where effect_no is not null) using (request_id, tool, ask)
        join (
            select request_id, min(sent_at) as sent_at from queued_messages
            group by request_id having bool_and(is_request_known)
        ) using (request_id)
        cross join range(count_expected)
    )
    select act_no, request_id
    from made
    left join waiting using (tool, ask, rank)
    qualify bool_and((shifted_at between sent_at - exit_after_run() and sent_at + interval 1 day) is true)
        over (partition by tool, ask)
) as dealt
where batch_acts.act_no = dealt.act_no;

-- Only if any: from batches
update acts
set
    request_id = coalesce(owner_id, request_id),
    message_id = if(owner_id is null, message_id, owner_message_id),
    likely_message_id = if(owner_id is null, message_id, owner_message_id),
    is_request_known = owner_id in (select request_id from queued_messages where is_request_known) is true,
    is_task_guessed = is_task_guessed and owner_id is null,
    has_crashed = has_crashed and owner_id is null,
    request = coalesce('request ' || owner_id, request),
    operation_no = operation_of(tool, key, acts.act_no, is_unique, coalesce('request ' || owner_id, request))
from batch_acts
where acts.act_no = batch_acts.act_no;
