-- Adds the gaps that show only in the rows behind an effect.

-- Only if any: from withheld_keys
insert into gaps by name
select
    'withheld_calls' as kind, source, count(distinct call_no) as count_rows, arg_min(call_id, call_no) as example,
    min(started_at) as first_at, max(started_at) as last_at,
from logged_calls
join (select call_no, effect_no, key as held_key from acts) using (call_no)
semi join withheld_keys using (effect_no, tool, key)
where key <> held_key and is_in_period(started_at)
group by source;

-- Whoever notices a duplicate may relabel it. Where calls are on record, they show that.
-- Only if any: from former_keys where not has_call_log()
insert into gaps by name
with sighted as (
    select effect_no, tool, key, true as is_former from former_keys anti join acts using (effect_no, tool, key)
    union all
    select effect_no, tool, key, false from acts semi join former_keys using (tool, key)
),
relabelled as (
    select source, effect_id, happened_at
    from sighted
    join (select tool, is_unique from tools) using (tool)
    join target_records using (effect_no)
    where key is not null and not is_reversed
    window alike as (partition by tool, key order by effect_no)
    qualify is_former <> lag(is_former) over alike and is_in_period(happened_at)
        and lag(happened_at) over alike >= happened_at - if(is_unique, interval 1 day, close_in_time())
)
select
    'relabelled_effects' as kind, source, count(*) as count_rows, arg_min(effect_id, happened_at) as example,
    min(happened_at) as first_at, max(happened_at) as last_at,
from relabelled
group by source;

-- Only if any: from disclaimed
insert into gaps by name
select
    reason || '_effects' as kind, source, count(distinct effect_no) as count_rows,
    format('{} = {{ not = ["{}"] }}', mark[1], string_agg(distinct mark[2], '", "' order by mark[2])) as setting,
from target_records
join disclaimed using (effect_no)
where is_in_period(happened_at) and source in (select source from tools)
group by source, reason, mark[1];
