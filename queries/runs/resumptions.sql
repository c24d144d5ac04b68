-- One row is one run that takes up a paused one of its request, as after an approval, and the run that began them all.
-- It opens with a call that the run before it asked for, so their turns are one series.
create table resumptions (run_no ubigint, first_run_no ubigint);

-- Only if any: from runs where is_finished and (ends_asking or interrupted_at is not null)
--   and exists (from runs where opens_with_call and not is_logged)
insert into resumptions
with working as (
    select
        runs.*, then_by(started_at, run_no) as seniority,
        coalesce('request ' || request_id, 'message ' || runs.message_id, 'task ' || task_no) as request,
        is_finished and not has_failed and (ends_asking or interrupted_at is not null) as is_paused,
    from runs
    join run_tasks using (run_no)
    left join (select task_no, message_id as delivered_id from deliveries) using (task_no)
    left join queued_messages on queued_messages.message_id = coalesce(delivered_id, runs.message_id)
    where has_work and not is_logged and not is_guess
),
marked as (
    select
        *,
        lag(if(is_paused, last_span_at, null)) over earlier as paused_at,
        (opens_with_call and paused_at <= started_at + clock_jitter()) is true as is_resumed,
    from working
    window earlier as (partition by request, source order by seniority)
)
select run_no, last(if(is_resumed, null, run_no) ignore nulls) over (partition by request, source order by seniority)
from marked
qualify is_resumed;
