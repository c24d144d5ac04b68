-- One row is one act of a crashed run that has lost its message id, and the request of the equal act that follows it.
-- Empty unless any: from acts where has_crashed
create table crash_replays as
with crashed as (
    select *, shifted_at + resolution as acted_by from acts where has_crashed
),
successors as (
    select
        acts.*, task.sent_at, asked_at,
        -- The sender's clock may be a little ahead, and more if a task began before its message was sent.
        asked_at - (select least(greatest(max(sent_at - began_at), worker_drift()), late_effect()) from task_lives)
            as waiting_since,
    from acts
    semi join crashed using (tool, key)
    left join (select task_no, sent_at from task_lives) as task using (task_no)
    left join (
        select request_id, min(sent_at) as asked_at from queued_messages where is_listed group by request_id
    ) as asked on asked.request_id = acts.request_id and not is_unique
    where not has_crashed and not is_orphan
),
waits as (
    select tool, key, request, min(waiting_since) as since, max(shifted_at) as until
    from successors
    group by all
    having since <= until
),
-- How many requests were waiting for such an act at the crash, and which, if only one: the others cancel out.
suspects as (
    select
        act_no, sum(step) over so_far as count_waiting,
        if(count_waiting = 1, bit_xor(request_no) over so_far, null) as request_no,
    from (
        select tool, key, unnest([since, until]) as moment, unnest([1, -1]) as step, digest(request) as request_no
        from waits
        union all by name
        select tool, key, acted_by as moment, 0 as step, act_no from crashed
    )
    window so_far as (partition by tool, key order by moment, step desc)
    qualify act_no is not null
),
unserved as (from unserved_requests(crashed)),
replayed as (
    select request_id from acts where not has_crashed and request_id in (select request_id from crashed)
),
candidates as (
    select crashed.act_no, successor.act_no as successor_no, false as is_suspect
    from crashed
    asof join successors as successor
        on crashed.tool = successor.tool and crashed.key = successor.key and crashed.act_no < successor.act_no
    union all
    select crashed.act_no, successor.act_no, true
    from crashed
    join suspects using (act_no)
    asof join successors as successor
        on crashed.tool = successor.tool and crashed.key = successor.key and request_no = digest(successor.request)
            and crashed.act_no < successor.act_no
)
select distinct on (crashed.act_no)
    crashed.act_no, successor.request, successor.message_id,
    -- It may also have been of a request that was never replayed: one that expects it, one in whose window it came, or
    -- any other if this one was waiting only by a clock that may be off.
    count_waiting + if(not crashed.is_unique and (
        acted_by <= unserved.asked_at + close_in_time()
        or crashed.request_id <> successor.request_id and crashed.request_id not in (from replayed)
        or successor.asked_at > acted_by + exit_after_run()
    ), 1, 0) as count_waiting,
from candidates
join crashed using (act_no)
join suspects using (act_no)
asof left join unserved
    on crashed.tool = unserved.tool and crashed.ask = unserved.ask and acted_by + worker_drift() >= unserved.asked_at
join successors as successor on successor.act_no = successor_no
-- The crashed run was not of a request that came later, whatever the sender's clock.
where successor.shifted_at <= crashed.shifted_at + close_in_time() and (waiting_since > acted_by) is not true
    -- Without deliveries, a message that was already waiting is the one that the crashed run had.
    or (not has_role('tasks') and crashed.message_id is null and sent_at <= crashed.shifted_at)
order by crashed.act_no, is_suspect desc;
