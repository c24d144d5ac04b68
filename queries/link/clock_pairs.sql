create view successes with (defer_binding) as
-- A log's one time may be the start of a call or its end.
select * replace (
    case when ended_at is null then started_at - 2 * exit_after_run() else started_at end as started_at,
    coalesce(at_latest(ended_at, is_logged), started_at + 2 * exit_after_run()) as ended_at
)
from logged_calls
where status = 'ok';

-- One row is one operation with a successful call that no id ties to an effect.
create table unnamed_keys as
select tool, key from logged_calls anti join id_links using (call_no) where status = 'ok';

-- One row is one successful call of such an operation, with its rank there.
-- Empty unless any: from unnamed_keys
create table calls_in_order as
select
    digest(tool, key) as key_no, call_no, source, started_at, ended_at,
    row_number() over (partition by key_no order by call_no) as rank,
    count(*) over (partition by key_no) as count_all,
from successes
semi join unnamed_keys using (tool, key);

-- One row is one effect of such an operation, with its rank there.
-- Empty unless any: from unnamed_keys
create table effects_in_order as
select
    digest(tool, key) as key_no, effect_no, happened_at,
    row_number() over (partition by key_no order by effect_no) as rank,
    count(*) over (partition by key_no) as count_all,
from effect_keys
semi join unnamed_keys using (tool, key);

-- One row is one call and an effect that it made, or unless `is_known` may have made.
-- Where an operation has as many effects as successful calls, they pair off in order.
-- Empty unless any: from logged_calls
create table clock_pairs as
select source, call_no as span_no, started_at, ended_at, happened_at, true as is_known
from (
    select effect_no, call_no
    from id_links
    union
    select effect_no, call_no
    from calls_in_order
    join effects_in_order using (key_no, rank, count_all)
    anti join id_links using (call_no)
)
join successes using (call_no)
join effect_keys using (effect_no, tool, source);

-- With no ids and no arguments, a sample of calls is held against every effect within ten minutes.
-- Only if any: from logged_calls anti join clock_pairs using (source)
insert into clock_pairs
with sampled_calls as (
    select * from successes
    where source not in (select source from clock_pairs)
    qualify row_number() over (partition by source order by digest(call_id), call_no) <= 200
)
select call.source, call_no, started_at, ended_at, happened_at, false
from (
    select *, unnest(range(epoch(started_at)::bigint // 600 - 1, epoch(started_at)::bigint // 600 + 2)) as bucket
    from sampled_calls
) as call
join effect_keys as effect on effect.tool = call.tool and epoch(happened_at)::bigint // 600 = bucket;

-- With no calls at all, the tasks that expect an operation stand in for them.
-- Only if any: from expectations where not has_call_log()
insert into clock_pairs
select
    source, task_no, began_at,
    -- Without acknowledgements, the spread of the effects says how long tasks take.
    coalesce(acked_at, began_at + 2 * exit_after_run() + as_interval(
        quantile_disc(seconds_between(began_at, happened_at), 0.98) over target
            - quantile_disc(seconds_between(began_at, happened_at), 0.02) over target
    )),
    happened_at, false,
from (select * from task_lives qualify count(*) over (partition by request_id) = 1)
join (select * from expectations qualify count(*) over (partition by tool, ask) = 1) using (request_id)
join (
    select tool, ask, effect_no from effect_keys where key is not null
    qualify count(*) over (partition by tool, key) = 1
) using (tool, ask)
join effect_keys using (effect_no, tool)
where acked_at is not null or has_role('tasks') and not (select has_acks from habits)
window target as (partition by source)
-- A late effect may then be of a slow task, so only a clock that is behind shows.
qualify acked_at is not null or avg((happened_at < began_at - exit_after_run())::integer) over target > 0.5;

-- One row is one target, and how fine its times are: the coarsest that is common, since a fine clock lands on a whole
-- second now and then.
create table resolutions as
select source, coalesce(quantile_disc(resolution_seconds, 0.95), 0) as resolution_seconds
from sources
left join target_records using (source)
where role = 'effects'
group by source;

-- One row is one pair, and the shifts of the target's clock that put its effect inside its call.
create view pair_shifts with (defer_binding) as
select
    source, span_no, is_known,
    seconds_between(ended_at, happened_at) - epoch(clock_jitter()) as least_seconds,
    seconds_between(started_at, happened_at) + resolution_seconds + epoch(clock_jitter()) as most_seconds,
from clock_pairs
join resolutions using (source);

-- One row is one target, and how many of its pairs need no shift.
create table at_zero as
select
    source, count(distinct span_no) as count_calls, count(*) as count_pairs, bool_or(is_known) as is_known,
    count_if(0 between least_seconds and most_seconds) as count_at_zero,
from pair_shifts
group by source;
