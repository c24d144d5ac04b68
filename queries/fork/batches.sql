-- A batch is one run that serves several messages, and is credited to one of them.

-- One row is one task that has neither a run nor an effect.
create view idle_tasks with (defer_binding) as from task_lives anti join links using (task_no) where trace = 'none';

-- One row is one act for an operation that its request's `expects` rules out.
create view unasked_acts with (defer_binding) as
from acts
semi join expectations using (request_id, tool)
anti join expectations using (request_id, tool, ask)
where ask is not null;

create view unasked_calls with (defer_binding) as from unasked_acts where call_no is not null;

-- One row is one batch. It `is_blind` if one of its messages does not say what it wants, and so may want anything.
create table batches (run_no ubigint, is_blind boolean);

-- Its consumer's span says so.
-- Only if any: from runs where is_batch
insert into batches
select run_no, not bool_and(has_expects)
from logged_calls
semi join (from runs where is_batch) using (run_no)
join tools using (tool)
group by run_no;

-- The run made several calls, and an idle task that came with its own may have wanted one. Where tasks that come
-- together get a run each, the workers are concurrent, and that one's was only sampled out.
-- Only if any: from idle_tasks where has_call_log() and has_role('tasks')
insert into batches
with companions as (
    select
        digest(worker_name, tool, ask) as handle, delivered_at,
        max(coalesce(done_at + as_interval(resolution_seconds), 'infinity')) as held_until,
    from idle_tasks
    cross join (select tool from tools)
    left join expectations using (request_id, tool)
    where worker_name is not null or resolution_seconds < 1
    group by all
),
traced as (
    select
        task_no, worker_name, delivered_at, if(worker_name is null, interval 0 second, clock_jitter()) as reach,
        delivered_at - reach <= lag(delivered_at) over (partition by worker_name order by delivered_at)
            as is_concurrent,
    from task_lives
    where is_queued and trace <> 'none'
),
calls as (
    select run_no, started_at, delivered_at, reach, unnest([ask, null]) as wanted, worker_name, tool
    from (from logged_calls qualify count(*) over (partition by run_no, tool) > 1)
    join traced using (task_no)
)
select run_no, bool_or(wanted is null)
from (select *, digest(worker_name, tool, wanted) as handle from calls) as call
asof join companions on call.handle = companions.handle and call.delivered_at + reach >= companions.delivered_at
where call.delivered_at - reach <= companions.delivered_at and started_at <= held_until
    and run_no not in (select run_no from batches)
group by run_no
qualify count(*) over () > 10 * (select count(*) from traced where is_concurrent);

-- One row is one act of a run that may be a batch, and the task that its worker held then and that expects it, if any.
-- Without deliveries, a message may have waited long, and may have come again in another run.
-- Empty unless any: select 1 from batches union all select 1 from unasked_calls where exists (from expectations)
create table claims as
with suspects as (
    select
        act.*, task.trace, digest(if(has_role('tasks'), worker_name, null), tool, ask) as handle,
        shifted_at + coalesce(resolution, interval 0 second) + clock_jitter() as latest_at,
    from acts as act
    join (select task_no, worker_name, trace from task_lives) as task using (task_no)
    where run_no in (select run_no from batches union all select run_no from unasked_calls)
),
holders as (
    select
        digest(if(has_role('tasks'), worker_name, null), tool, ask) as handle, task_no, request_id, message_id,
        taken_at, trace = 'none' as is_untraced,
        least(done_at + as_interval(resolution_seconds) + clock_jitter(), exited_at, case
            when trace = 'none' and not has_role('tasks') then taken_at + interval 1 day
            else coalesce(last_span_at, taken_at) + greatest(close_in_time(), longest_run)
        end) as held_until,
    from (from expectations semi join suspects using (tool, ask))
    join task_lives using (request_id)
    cross join habits
    anti join (from acts where call_no is null) using (task_no, tool, ask)
    where trace = 'none' or not has_role('tasks')
),
crowded as (
    select
        *,
        max(held_until) over (
            partition by handle order by taken_at, task_no rows between unbounded preceding and 1 preceding
        ) as crowded_until,
        min(request_id) over equal <> max(request_id) over equal as has_other_requests,
        min(message_id) over equal <> max(message_id) over equal as has_other_messages,
    from holders
    window equal as (partition by handle)
    qualify row_number() over (partition by handle, taken_at order by task_no desc) = 1
)
select
    act_no, run_no, act.tool, act.ask, act.trace, act.request_id, act.message_id, is_untraced,
    holder.task_no as claimant_no,
    expectations.ask is not null as is_asked,
    case when shifted_at <= held_until then holder.request_id end as claimant_id,
    case when shifted_at <= held_until then holder.message_id end as claimant_message_id,
    (has_other_requests and shifted_at <= crowded_until) is true as has_rival,
    (has_other_messages and shifted_at <= crowded_until) is true as has_rival_message,
from suspects as act
left join expectations using (request_id, tool, ask)
asof left join crowded as holder on act.handle = holder.handle and latest_at >= holder.taken_at;

-- The run did what only such a task expects. One that broke off may not be of its own task at all.
-- Only if any: from claims
insert into batches
select distinct run_no, false
from claims
semi join unasked_calls using (act_no)
anti join batches using (run_no)
where claimant_id is not null and (is_untraced or trace = 'broken');

-- One row is one act of a batch, with its request and its message, where only one of each fits.
-- Empty unless any: from batches
create table batch_acts as
with weighed as (
    select
        *,
        -- One task is served by one run, and what a run also did without it was not for its sake.
        min(run_no) over claim = max(run_no) over claim
            and bool_and(claimant_id is not null and is_untraced) over equal as is_claim_firm,
    from claims
    window claim as (partition by claimant_no, claimant_id, tool, ask), equal as (partition by request_id, tool, ask)
)
select
    act_no,
    case
        when is_blind or has_rival or (is_asked and claimant_id <> request_id) then null
        when is_asked then request_id
        when is_claim_firm then claimant_id
    end as owner_id,
    case
        when owner_id is null or has_rival_message or (is_asked and claimant_message_id <> message_id) then null
        else if(is_asked, message_id, claimant_message_id)
    end as owner_message_id,
from weighed
join batches using (run_no);

-- Only if any: from batches
update acts
set
    request_id = coalesce(owner_id, request_id),
    message_id = coalesce(owner_message_id, if(owner_id <> request_id, null, message_id)),
    likely_message_id = coalesce(owner_message_id, if(owner_id <> request_id, null, message_id)),
    is_request_known = owner_id in (select request_id from queued_messages where is_request_known) is true,
    is_task_guessed = is_task_guessed and owner_id is null,
    has_crashed = has_crashed and owner_id is null,
    request = coalesce('request ' || owner_id, request),
    operation_no = operation_of(tool, key, acts.act_no, is_unique, coalesce('request ' || owner_id, request))
from batch_acts
where acts.act_no = batch_acts.act_no;
