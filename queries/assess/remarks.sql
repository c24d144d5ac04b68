-- One row is one sign that the configuration does not fit the evidence. The diagnosis puts its `kind` into words.
create table remarks as
with call_fields as (
    select
        tool,
        count(*) as count_calls,
        count_if(has_result) > 0 and count(returned_id) = 0 as lacks_returned,
        count(returned_id) >= 3 and count(returned_effect_no) = 0 as returns_strangers,
    from logged_calls
    group by tool
),
call_values as (
    select tool, generate_subscripts(match_values, 1) as position, unnest(match_values) as value
    from logged_calls
    where arguments <> '{}'
),
absent_arguments as (
    select tool, position from call_values group by all having count(value) = 0
),
effect_values as (
    select tool, generate_subscripts(match_values, 1) as position, unnest(match_values) as value from shifted_effects
)
select 'uncalled_tool' as kind, tool from tools anti join call_fields using (tool) where has_call_log()
union all by name
select 'no_argument' as kind, tool, position, names
from absent_arguments
join (
    select tool, list_sort(list_distinct(flatten(list(distinct json_keys(arguments))))) as names
    from logged_calls
    semi join absent_arguments using (tool)
    group by tool
) using (tool)
union all by name
-- A tool that shares its source and was never called may rightly have no row there.
select 'no_match_field' as kind, tool, position
from (select tool, position from effect_values group by all having count(value) = 0)
join (select *, count(*) over (partition by source) as count_tools from tools) using (tool)
where count_tools = 1 or tool in (select tool from call_fields)
union all by name
select 'no_expectation' as kind, tool
from tools
anti join expectations using (tool)
where has_expects and exists (from queued_messages)
union all by name
select case when lacks_returned then 'no_returned_id' else 'unknown_returned_ids' end as kind, tool
from call_fields
join tools using (tool)
where has_returns and (lacks_returned or (returns_strangers and source in (select source from target_records)))
union all by name
select 'case_only' as kind, tool, count(*) as count_rows, min(names) as names
from (
    select tool, list(distinct key order by key)[:2] as names
    from acts
    -- A collision of hashes only lets more rows through.
    where key is not null and hash(lower(key)) in (select hash(lower(key)) from acts group by all having count(*) > 1)
    group by tool, lower(key)
    having min(key) <> max(key) and bool_or(is_in_period(happened_at))
)
group by tool
union all by name
select 'values_differ' as kind, acts.tool, count(distinct call_no) as count_rows, min([given_key, acts.key]) as names
from acts
join (select call_no, given_key from given_calls) using (call_no)
where (effect_no is not null or acts.key in (select held_key from spellings)) and given_key <> acts.key
    and is_in_period(happened_at) and call_no not in (from spread_calls)
group by acts.tool
union all by name
select 'lands_late' as kind, acts.tool, count_if(shifted_at > ended_at + late_effect()) as count_rows
from acts
join (select call_no, ended_at from logged_calls) using (call_no)
where method = 'returned_id' and is_in_period(happened_at)
group by acts.tool
having count_rows >= greatest(3, 0.05 * count(*))
union all by name
select 'unsettled' as kind, source as tool, count(*) as count_rows
from target_records
where excluded = 'unsettled' and is_in_period(happened_at)
group by source
union all by name
select 'filtered_own' as kind, tool, count(*) as count_rows
from logged_calls as call
join (from target_records anti join unmarked_records using (source, effect_id)) as target
    on target.source = call.source and target.effect_id = call.returned_id
where excluded = 'filtered' and is_in_period(started_at)
group by tool
union all by name
select 'unused_target' as kind, source as tool from sources anti join tools using (source) where role = 'effects'
union all by name
select 'no_message_ids' as kind, source as tool
from runs
left join named_requests using (run_no)
where has_work
group by source
having count(message_id) + count(request_id) = 0;

-- Only if any: from task_lives where message_id is not null and not is_queued
insert into remarks by name
select 'other_message_ids' as kind, source as tool, [min(message_id), (select min(message_id) from deliveries)] as names
from runs
where has_work and message_id is not null and exists (from deliveries)
group by source
having count(*) >= 3 and not bool_or(message_id in (select message_id from queued_messages));

-- Only if any: from given_asks
insert into remarks by name
select 'asks_differ' as kind, tool, count(distinct request_id) as count_rows, min([given_ask, ask]) as names
from given_asks
semi join (from queued_messages where is_in_period(sent_at)) using (request_id)
anti join spellings using (tool, given_ask)
group by tool;

-- Only if any: from doubtful_refunds
insert into remarks by name
select 'refund_withdrawn' as kind, source as tool, count(*) as count_rows, [min(effect_id)] as names
from target_records
semi join doubtful_refunds using (source, effect_id)
where effect_no in (
    select effect_no from acts where act_no in (
        select unnest([act_no, original_act_no]) from cases where finding = 'duplicate' and is_in_period(happened_at)
    )
)
group by source;

-- Only if any: from resent_effects
insert into remarks by name
select 'resent' as kind, source as tool, count(*) as count_rows, [min(effect_id)] as names
from target_records
semi join resent_effects using (source, effect_id)
where excluded is null and is_in_period(happened_at)
group by source;

-- Only if any: from last_attempts where is_in_period(began_at)
insert into remarks by name
select 'unlisted_attempts' as kind, count(*) as count_rows from last_attempts where is_in_period(began_at);

-- Only if any: from cancellations
insert into remarks by name
select 'cancelled' as kind, tool, sum(count_missing) as count_rows
from cancellations
where is_in_period(asked_at)
group by tool;

-- Only if any: from queued_messages where has_other_date
insert into remarks by name select 'other_date' as kind;
