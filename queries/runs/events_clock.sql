-- One row is one name of a process that crashed, by which a task may know it. A long history gives a sample.
create view crash_names with (defer_binding) as
select name, process_no, host, started_at, exited_at, name is distinct from worker_name(host) as is_own,
from (from processes where is_crash order by digest(exited_at), process_no limit 100)
join process_aliases using (process_no)
where name <> '' and not is_shared;

create view named_tasks with (defer_binding) as
select *, unnest(list_distinct(worker_names || [worker_name])) as name from task_runs;

-- One row is one crash that the traces contradict: its process was at work later, or before its start.
-- Empty unless any: from processes where is_crash
create table belied_crashes as
with reused as (
    select name from process_aliases group by name having count(*) > 1
)
select distinct process_no, host
from (select *, is_own and name not in (from reused) as is_sole from crash_names)
join (from named_tasks where count_runs > 0) using (name)
where last_span_at > at_latest(exited_at, true) + 4 * clock_jitter() and (is_sole or began_at < exited_at)
    or is_sole and last_span_at < started_at - exit_after_run();

-- One row at most, of how far the events' clock is ahead of the agent's. A crash leaves a task that comes again, so
-- this is the shift that puts the most crashes at the end of such a task. It takes contradictions too, since a
-- process may well outlive its task by seconds, or hang until a time limit of an hour.
-- Empty unless any: from belied_crashes offset 1
create table events_clock as
with abandoned as (
    select
        task_no, coalesce(last_span_at, began_at) as seen_at,
        greatest(seen_at + clock_jitter(), least(
            seen_at + if(trace = 'whole', exit_after_run(), longest_run), redelivered_at,
            case when is_one_at_a_time then lead(began_at) over (partition by worker_name order by began_at) end
        )) as gone_at,
    from task_runs
    cross join habits
    qualify redelivered_at is not null and acked_at is null
),
shifts as (
    select
        process_no, seconds_between(gone_at, exited_at) as least_seconds,
        seconds_between(seen_at, at_latest(exited_at, true)) + epoch(clock_jitter()) as most_seconds,
    from crash_names
    join (select name, seen_at, gone_at from abandoned join named_tasks using (task_no)) using (name)
    -- A clock is off by minutes, or by a time zone.
    where abs(most_seconds) < 300 or abs(most_seconds) < 15 * 3600 and (abs(most_seconds) + 60) % 1800 < 120
    group by all
),
swept as (
    select
        seconds, sum(step) over rising as count_fitting, lead(seconds) over rising as next_seconds,
    from (select unnest([least_seconds, most_seconds]) as seconds, unnest([1, -1]) as step from shifts)
    window rising as (order by seconds, step desc)
)
-- An exit that is put too early would disown the effects before it.
select round(least((seconds + next_seconds) / 2, seconds + epoch(exit_after_run()) / 2), 3) as offset_seconds
from swept
where count_fitting >= greatest(3, (select count(distinct process_no) / 2 from shifts))
    and if(abs(seconds) > 300, 1, count_fitting)
        > (select count(*) from shifts where 0 between least_seconds and most_seconds)
    -- On one of several hosts, it is that host's clock.
    and (select count(distinct host) from belied_crashes) >= (select least(count(distinct host), 2) from crash_names)
order by count_fitting desc, abs(seconds), seconds, next_seconds desc
limit 1;

-- Times that the traces contradict make no cause certain, shifted or not.
-- Only if any: from belied_crashes
update processes
set is_time_ambiguous = true
where process_no in (select process_no from belied_crashes) or exists (from events_clock)
    or (select count(*) from belied_crashes) >= (select count(distinct process_no) / 4 from crash_names);

create macro events_offset() as as_interval(coalesce((from events_clock), 0));
create macro by_agents_clock(moment) as moment - events_offset();

create view last_event with (defer_binding) as select by_agents_clock(max(happened_at)) from lifecycle_events;

-- Only if any: from events_clock
update processes
set started_at = by_agents_clock(started_at), exited_at = by_agents_clock(exited_at), since = by_agents_clock(since),
    until = by_agents_clock(until);

-- Only if any: from events_clock
update process_aliases set since = by_agents_clock(since), until = by_agents_clock(until);
