-- One row is one repeat and its nearest earlier relative: the deepest shared lineage, then the latest.
-- Where no target is configured, calls that did not fail stand in for effects.

create macro previous_sharing(ancestor, operation, slot_no, act) as
    case when ancestor is not null then lag(act) over (partition by operation, slot_no, ancestor order by act) end;

-- Empty unless any: from operations where count_effects > 1 or count_calls > 1
create table relatives as
with members as (
    select acts.*, count_originals
    from acts
    join operations using (operation_no, tool)
    join tools using (tool)
    where effect_no is not null and count_effects > 1 or source is null and count_calls > 1
),
-- A request that expects an operation n times has n slots. A new intent takes the next one, and a retry stays in its
-- own.
marked as (
    select
        *,
        lag(act_no) over task is null
            or ((call_no = lag(call_no) over task) is not true and lag(status) over task is distinct from 'failed')
            as is_intent,
    from members
    window task as (partition by operation_no, task_no order by call_no, act_no)
),
slotted as (
    select
        *, (
            count_if(is_intent) over (partition by operation_no, task_no order by call_no, act_no) - 1
        ) % count_originals as slot,
    from marked
),
related as (
    select
        act_no, operation_no, count_originals,
        row_number() over (partition by operation_no, slot order by act_no) as rank_in_slot,
        first(act_no) over (partition by operation_no, slot order by act_no) as original_act_no,
        coalesce(
            previous_sharing(call_no, operation_no, slot, act_no),
            -- A turn may reach back across a pause, and the run is then nearer.
            previous_sharing(if(turn_no is null, null, hash(turn_no, run_no)), operation_no, slot, act_no),
            previous_sharing(run_no, operation_no, slot, act_no),
            previous_sharing(turn_no, operation_no, slot, act_no),
            previous_sharing(task_no, operation_no, slot, act_no),
            previous_sharing(likely_message_id, operation_no, slot, act_no),
            previous_sharing(request, operation_no, slot, act_no),
            previous_sharing(operation_no, operation_no, slot, act_no)
        ) as relative_act_no,
    from slotted
)
select act_no, original_act_no, relative_act_no, count_originals
from related
qualify row_number() over (partition by operation_no order by rank_in_slot, act_no) > count_originals;
