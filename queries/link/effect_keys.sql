-- One row is one effect, a tool of its source, and values by which that tool may match it.
create view key_choices with (defer_binding) as
with valued as (
    select * replace (match_values(match_values) as match_values)
    from (
        select effect_no, happened_at, earlier_at, also_matched is not null as has_choice,
            unnest(matched || coalesce(also_matched, []), max_depth := 2),
        from target_records
        where excluded is null
    )
)
select
    effect_no, tool, source, match_values, key_of(match_values) as key, ask_of(key, match_values, asked) as ask,
    coalesce(earlier_at, happened_at) as happened_at, has_choice,
from valued
join tools using (tool);

-- One row is one effect as one tool of its source would match it.
create table effect_keys as select * exclude (has_choice) from key_choices where not has_choice;

-- Of a mail's recipients, the one that a call names stands for it, or else the rarest, who is no standing copy.
-- Only if any: from target_records where also_matched is not null
insert into effect_keys
select * exclude (has_choice, count_equal)
from (
    select *, count(distinct effect_no) over (partition by tool, key) as count_equal from key_choices where has_choice
)
qualify row_number() over (
    partition by effect_no, tool
    order by key is null, (tool || key in (select tool || key from logged_calls)) is not true, count_equal, key
) = 1;

-- In a repeated hour, an effect takes the reading nearest its call.
-- Only if any: from target_records where earlier_at is not null
with readings as (
    select effect_no, tool, key, unnest([earlier_at, target_records.happened_at]) as read_at
    from effect_keys
    join target_records using (effect_no)
    where earlier_at is not null
),
distances as (
    select effect_no, read_at, 1 as priority, abs(seconds_between(started_at, read_at)) as seconds,
        null::bigint as call_no, false as is_early, null::double as outside_seconds,
    from readings
    join logged_calls on returned_effect_no = effect_no
    union all
    select effect_no, read_at, 2, abs(seconds_between(started_at, read_at)) as seconds, case
        when if(status = 'ok', seconds < 60, read_at between started_at - interval 1 second and ended_at) then call_no
    end, read_at < started_at - worker_drift(),
    greatest(seconds_between(read_at, started_at), seconds_between(coalesce(ended_at, started_at), read_at))
    from readings
    asof join (from logged_calls where returned_effect_no is null) as call
        on readings.tool = call.tool and coalesce(readings.key, '') = coalesce(call.key, '')
            and read_at + interval 5 minute >= started_at
    where read_at < started_at + interval 10 minute
    union all
    select effect_no, read_at, 3, abs(seconds_between(started_at, read_at)), null, false, null
    from readings
    asof join logged_calls as call
        on readings.tool = call.tool and readings.key = call.key and read_at + interval 5 minute >= started_at
    where read_at < started_at + interval 10 minute
    union all
    select effect_no, read_at, 4, abs(seconds_between(began_at, read_at)), null, false, null
    from readings
    asof join task_lives on read_at + interval 5 second >= began_at
),
fits as (
    select
        effect_no,
        arg_min(read_at, (priority, seconds, read_at)) as read_at,
        -- An hourly job has an equal call at both readings.
        count(distinct call_no) = 2 and min(priority) = 2 as fits_both,
        min(read_at) as first_at, max(read_at) as last_at, min(call_no) as first_call_no,
        count_if(is_early) = 1 as precedes_one,
        arg_min(outside_seconds, (priority, seconds, read_at)) < 1 and max(outside_seconds) > 2 as is_inside_one,
    from distances
    group by effect_no
),
-- If the seconds leave one of the two calls empty, its effects go half to each, unless they came before that one,
-- or all inside the other.
settled as (
    select effect_no, case
        when not fits_both or count(*) over twins = 1 or count(distinct read_at = first_at) over twins = 2 then read_at
        when bool_and(precedes_one) over twins or bool_and(is_inside_one) over twins then read_at
        when ntile(2) over (twins order by effect_no) = 1 then first_at
        else last_at
    end as read_at
    from fits
    window twins as (partition by fits_both, first_call_no)
)
update effect_keys set happened_at = read_at from settled where effect_keys.effect_no = settled.effect_no;
