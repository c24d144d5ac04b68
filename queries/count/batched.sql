-- One row is one effect that a run may have made for another request, as in a batch: one that its worker held then, and
-- that has neither a run nor an effect.
create table batched as select act_no from batch_acts where owner_id is null;

-- Or one that came during a lull.
-- Only if any: from sittings
insert into batched select act_no from forks where sign = 'lull';

-- Only if any: from idle_tasks where has_call_log() and acked_at is not null and worker_name is not null
insert into batched
with held as (
    select
        -- A request that does not say what it wants may want anything.
        digest(worker_name, tool, ask) as handle, began_at,
        max(acked_at) over (partition by handle order by began_at) as held_until,
    from idle_tasks
    cross join (select tool from tools)
    left join expectations using (request_id, tool)
    where acked_at is not null
),
made as (
    select act_no, shifted_at, unnest([digest(worker_name, tool, each) for each in [ask, null]]) as handle
    from acts
    anti join batch_acts using (act_no)
    join (select task_no, worker_name from task_lives semi join idle_tasks using (worker_name)) using (task_no)
    where effect_no is not null and call_no is not null
)
select distinct act_no
from made
asof join held on made.handle = held.handle and shifted_at >= began_at
where shifted_at <= held_until;
