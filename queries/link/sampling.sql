-- One row is one month in which messages were served without a trace. With no deliveries on record, so may a
-- redelivery have been.
create table sampled_months (month date);

-- Only if any: select 1 where has_call_log() and not has_role('tasks')
insert into sampled_months
from (
    select
        month_of(began_at) as month, count(*) as count_tasks,
        count_if(trace = 'none') >= greatest(3, 0.1 * count_tasks) as is_sampled,
    from task_lives
    semi join links using (task_no)
    where is_queued
    group by month
)
select month
-- A month that has hardly begun is as the one before.
qualify is_sampled or count_tasks < 30 and lag(is_sampled) over (order by month);

create view crashes with (defer_binding) as
select exited_at, min(process_no) as process_no from processes where is_crash group by exited_at;

create macro is_tenth(part, whole) as part >= greatest(3, 0.1 * whole);

-- One row is one month in which sampling shows only as many effects that have no call, and no crash to explain that.
create table sparse_months (month date);

-- Only if any: select 1 from hard_effects where not has_role('tasks')
--   and (not has_role('messages') or exists (from task_lives where trace = 'none')) offset 2
insert into sparse_months
with uncalled as (
    select effect_no from loose_effects
    union all
    -- Where values recur, an equal call is often near enough to pass for its task's.
    select effect_no
    from links
    semi join (from tools where not is_unique) using (tool)
    semi join (from task_lives where not is_incomplete) using (task_no)
    where call_no is null
),
counted as (
    select
        month_of(shifted_at) as month, count(distinct effect_no) as count_all,
        count(distinct effect_no) filter (effect_no in (from uncalled)) as count_uncalled,
    from shifted_effects
    cross join habits
    asof left join crashes on shifted_at - exit_after_run() <= exited_at
    where (exited_at <= shifted_at + resolution + longest_run) is not true
    group by month
)
select month
from counted
window around as (order by month rows between 1 preceding and 1 following)
qualify count_uncalled >= greatest(3, count_all / if(count_all < 30, 3, 10))
    or count_all < 30 and is_tenth(sum(count_uncalled) over around, sum(count_all) over around)
    -- It may have begun in the month's last days.
    or count_uncalled >= 3 and lead(is_tenth(count_uncalled, count_all)) over (order by month);
