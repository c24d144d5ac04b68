-- One row is one call: an execution, less its copies, with its task, turn, key and outcome.
-- Empty unless any: from executions
create table logged_calls as
with distinct_calls as (
    select
        call_no, started_at, call_id, span_error, result_error, is_over, has_status, has_arguments, has_result,
        returned_id is not null as has_id,
        tool, coalesce(scope, '') as scope, process_no,
        target.effect_no as returned_effect_no,
        -- A record that `where` left out, or a refund, may well be an effect, so the call is neither failed nor lost.
        case when target.excluded in ('filtered', 'reversal') then 'unsettled' else target.excluded end
            as returned_excluded,
        pauses.call_no is not null as is_paused,
        is_over and span_error is null and result_error is null and not is_paused as is_quiet,
    from executions
    anti join copies using (call_no)
    left join pauses using (call_no)
    join tools using (tool)
    join (select run_no, digest(coalesce(process_name, '')) as process_no from runs) using (run_no)
    left join target_names as target on target.source = tools.source and target.name = returned_id
),
-- What a tool usually gives is judged among calls whose content was captured at all.
habits as (
    select
        tool, scope,
        avg(has_result::integer) filter (is_quiet and has_arguments) >= 0.5 as has_result_with_arguments,
        avg(has_result::integer) filter (is_quiet and not has_arguments) >= 0.5 as has_result_without,
        avg(has_id::integer) filter (is_quiet and has_result) >= 0.5 as usually_has_id,
    from distinct_calls
    group by tool, scope
),
mute_processes as (
    select tool, scope, process_no, true as is_mute
    from distinct_calls
    group by tool, scope, process_no
    having count(*) >= 3 and not bool_or(has_result)
),
judged as (
    select
        row_number() over (order by started_at, call_id, call_no) as rank,
        call_no, returned_effect_no, returned_excluded, is_paused,
        case
            when is_paused or not is_over or returned_excluded = 'unsettled' then null
            when span_error is not null then span_error
            when returned_effect_no is not null and returned_excluded is null then null
            when result_error is not null then result_error
            when has_status then null
            when not has_result and if(has_arguments, has_result_with_arguments, has_result_without)
                and is_mute is null then 'no result'
            when has_result and not has_id and usually_has_id then 'no id in the result'
        end as error,
    from distinct_calls
    join habits using (tool, scope)
    left join mute_processes using (tool, scope, process_no)
)
select
    rank as call_no,
    executions.call_no as span_no,
    tool, source, call_id, tool_call_id, task_no, run_no, turn_no, response_no, is_own_turn, is_listed, count_requested,
    count_listed, requested_at, answered_at, is_turn_guessed,
    started_at, ended_at, match_values, key, ask_of(key, match_values, asked) as ask,
    arguments, returned_id, has_result, error, place, is_logged, retried_after, is_paused,
    case when unread_result ^@ '{' then list_sort(json_keys(unread_result)) end as result_keys, result_words,
    case when returned_excluded is null then returned_effect_no end as returned_effect_no,
    returned_excluded,
    case
        when error is not null then 'failed'
        when is_paused or not is_over or returned_excluded = 'unsettled' then 'open'
        else 'ok'
    end as status,
    error is not null and span_error is null and result_error is null as is_failure_inferred,
    case when is_failure_inferred then unread_result end as unread_result,
from (select *, key_of(match_values) as key from executions) as executions
join judged using (call_no)
join turns using (call_no)
join run_tasks using (run_no)
join tools using (tool);

-- One row is one id of a list that a call returned, and the record that has it.
create table listed_ids (call_no bigint, effect_no bigint, is_effect boolean);

-- Only if any: from logged_calls where returned_id ^@ '['
insert into listed_ids
select distinct call_no, effect_no, effect_no is not null and excluded is null
from (
    select call_no, source, unnest([plain_id(trim(id)) for id in elements_of(returned_id)]) as name
    from logged_calls
    where returned_id ^@ '[' and returned_effect_no is null and returned_excluded is null
)
left join target_names using (source, name)
where not is_placeholder(name);

-- The last of them stands for the list wherever one id is asked for.
-- Only if any: from listed_ids
update logged_calls
set returned_effect_no = last_effect_no
from (select call_no, max(effect_no) as last_effect_no from listed_ids where is_effect group by call_no) as listed
where logged_calls.call_no = listed.call_no;
