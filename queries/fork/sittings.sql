-- One row is one act after a lull in its run, and the task that it is for: the only one without work of its own that
-- was open at the lull's end, if that came during it.
-- Empty unless any: from lulls
create table sittings as
with idle as (
    select
        request_id, message_id, is_request_known, taken_at,
        coalesce(acked_at, least(closes_at, redelivered_at)) as held_until,
        max(held_until) over (order by taken_at, task_no rows between unbounded preceding and 1 preceding)
            as crowded_until,
    from task_lives
    where has_work is not true and has_role('tasks')
    qualify row_number() over (partition by taken_at order by task_no desc) = 1
),
offered as (
    select *, taken_at >= idle_since and resumed_at <= held_until and (crowded_until >= resumed_at) is not true as fits
    from lulls
    asof left join idle on taken_at <= resumed_at + clock_jitter()
)
select
    act_no, resumed_at, if(fits, request_id, null) as owner_id, if(fits, message_id, null) as owner_message_id,
    (fits and is_request_known) is true as is_owner_known,
from (select act_no, run_no, call_no from acts) as act
join (select call_no, started_at from logged_calls) using (call_no)
asof join offered on act.run_no = offered.run_no and started_at >= resumed_at;

-- Without such a task it may still be of the run's own request. If that is unknown too, nothing ties it to what came
-- before.
-- Only if any: from sittings
update acts
set
    request_id = coalesce(owner_id, request_id), is_request_known = is_owner_known, request = own_request,
    message_id = coalesce(owner_message_id, message_id), likely_message_id = coalesce(owner_message_id, message_id),
    operation_no = operation_of(tool, key, acts.act_no, is_unique, own_request)
from (
    select
        sittings.*,
        coalesce('request ' || owner_id, if(request_id is null, request || ' at ' || resumed_at, request)) as own_request,
    from sittings
    join acts using (act_no)
    anti join (from batch_acts where owner_id is not null) using (act_no)
) as sitting
where acts.act_no = sitting.act_no;
