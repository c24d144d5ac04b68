-- One row is one operation that is missing for good, once for each time that it is.
-- Empty unless any: from unmet_expectations
create table missing_effects as
select *, unnest(range(1, count_missing + 1)) as copy_no from unmet_expectations
anti join rivalled_requests using (request_id, tool, ask)
where not is_pending and not is_unverifiable(source, asked_at, last_seen_at)
    and not is_among_unread(source, ask->>0);

-- One row is one finding or note, at any time. The diagnosis puts its `sign` into words.
-- The losses with one `debt_no` are of one operation, which is owed `count_owed` times.
create table found as
select case when doubt is null then 'duplicate' else 'possible_duplicate' end as finding, * from doubted_forks
union all by name
select
    'possible_duplicate' as finding,
    if(effect_no in (select effect_no from strays where is_uncalled), 'uncalled', doubt) as doubt,
    act_no, relative_act_no, relative_act_no as original_act_no,
from look_alikes
union all by name
select 'unacknowledged_effect' as finding, 'unacknowledged' as sign, act_no from unacknowledged where not is_unsure
union all by name
select
    'orphan_effect' as finding,
    case
        when has_equal then 'orphan_repeat'
        when not has_role('tasks') then 'orphan_no_queue'
        when has_linked_neighbour then 'orphan_near_repeat'
        else 'orphan'
    end as sign,
    act_no,
from acts
join (select effect_no, has_equal, has_linked_neighbour from strays) using (effect_no)
where is_orphan
union all by name
select
    'untraced_effect' as finding, case when task_no is null then 'untraced_alone' else 'untraced_task' end as sign,
    act_no,
from original_acts
where call_no is null and has_call_log()
union all by name
select
    case outcome when 'lost' then 'lost_effect' else 'absorbed_repeat' end as finding,
    outcome as sign, act_no,
    case when outcome = 'lost' then operation_no end as debt_no,
    greatest(count_originals - count_effects, 1) as count_owed,
from acts
join call_outcomes using (call_no)
left join operations using (operation_no)
where outcome in ('lost', 'absorbed')
union all by name
select
    'missing_effect' as finding,
    case when count_tasks = 0 then 'never_delivered' else 'missing' end as sign,
    case when tool in (select tool from tools where is_unique and expects_all) then digest(tool, ask, copy_no) end
        as debt_no,
    1 as count_owed,
    request_id, tool, ask, copy_no, asked_at, place,
from missing_effects;
