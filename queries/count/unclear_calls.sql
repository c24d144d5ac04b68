-- One row is one call that may not have reported success.
create table unclear_calls as
select call_no from logged_calls semi join (from last_lines where is_unclear) using (place) where is_logged;

-- Its result lacks a key or an opening word that those of calls with an effect have, as when a guardrail or a person
-- answers for the tool, or it skips the work.
-- Only if any: from logged_calls anti join links using (call_no)
--   where status = 'ok' and has_result and returned_id is null
insert into unclear_calls
with told as not materialized (
    select call_no, tool, is_logged, list_concat(result_keys, [n || ' ' || word for word, n in result_words]) as marks
    from logged_calls
    where status = 'ok' and has_result and returned_id is null
),
effective as (
    from told semi join links using (call_no)
),
usual as (
    select tool, is_logged, mark
    from (select tool, is_logged, unnest(marks) as mark from effective)
    join (select tool, is_logged, count(*) as count_calls from effective group by all) using (tool, is_logged)
    group by tool, is_logged, mark, count_calls
    having count(*) = count_calls and count_calls >= 3
)
select distinct call_no
from told
anti join links using (call_no)
join usual using (tool, is_logged)
where list_contains(marks, mark) is not true;

-- It was asked only to show what it would do.
-- Only if any: from logged_calls anti join links using (call_no) where contains(arguments, 'true')
insert into unclear_calls
select call_no
from logged_calls
where regexp_matches(arguments, '(?i)"(dry.?run|preview|validate.?only|simulate)": ?true')
qualify not bool_or(call_no in (select call_no from links where call_no is not null)) over (partition by tool);

-- It has no result and ends its run, and so do most of its tool's calls. They may be pauses, of which the traces lack
-- the resumption. One with an effect looks so if that came only after it, and its arguments are on record.
-- Only if any: from logged_calls anti join links using (call_no) where status = 'ok' and not (has_result or is_logged)
insert into unclear_calls
with idle as (
    select call_no, tool
    from logged_calls
    semi join (from runs where ends_asking) using (run_no)
    left join (
        select call_no, min(happened_at) as effect_at from links join target_records using (effect_no) group by call_no
    ) using (call_no)
    where status = 'ok' and not has_result
        and (effect_at is null or (arguments <> '{}' and effect_at > ended_at + clock_jitter()))
)
select call_no
from idle
join (select tool, count(*) as count_calls from logged_calls group by tool) using (tool)
qualify count(*) over (partition by tool) >= greatest(3, count_calls / 2);
