-- One row is one call or task that may have made an equal effect later than `late_effect` allows. It `is_owed` one if
-- it succeeded and has none.
create view late_claims with (defer_binding) as
select
    tool, digest(tool, 'key', key) as claim_no, call_no, closes_at as claimed_at,
    status = 'ok' and call_no in (select call_no from free_calls) as is_owed,
from suspect_calls
where key is not null and (returned_id is null or tool in (from tools_with_other_ids))
union all
select
    tool, digest(tool, 'ask', ask), null, closes_at,
    has_finished and digest(task_no, tool, ask) in (select digest(task_no, tool, ask) from unserved_tasks),
from wanting_tasks;

-- A nightly batch takes a day, and then some time to run.
create macro longest_wait() as interval 25 hour;

create view unclaimed_times with (defer_binding) as
select effect_no, unnest([digest(tool, 'key', key), digest(tool, 'ask', ask)]) as claim_no, shifted_at
from loose_effects
where key is not null;

-- One row is one claim that an equal effect of nobody's follows, in a month in which that is so for half of those that
-- are owed one. A few may be losses that a person repaired. So many are the sign of an outbox, or a relay that stalled.
-- Empty unless any: select 1 from loose_effects having count(*) >= 3
create table overdue_claims as
with followed as (
    select claims.*, if(shifted_at < claimed_at + longest_wait(), effect_no, null) as late_no, shifted_at as landed_at
    from late_claims as claims
    asof left join unclaimed_times as effect on claims.claim_no = effect.claim_no and claimed_at < shifted_at
)
select tool, claim_no, call_no, claimed_at, is_owed, landed_at
from followed
window monthly as (partition by tool, month_of(claimed_at))
qualify late_no is not null
    and count(distinct late_no) filter (is_owed) over monthly >= greatest(3, count_if(is_owed) over monthly / 2);

-- One row is one effect that such a claim may have made.
-- Empty unless any: from overdue_claims
create table overdue_effects as
select effect_no, shifted_at, claim.claim_no, claimed_at
from unclaimed_times as effect
asof join overdue_claims as claim on effect.claim_no = claim.claim_no and claimed_at < shifted_at
where shifted_at < claimed_at + longest_wait();

-- One row is one target with such effects. Where it was slow within a month of an edge of the evidence, what lies
-- within that lag of the edge may have its other half beyond it.
-- Empty unless any: from overdue_claims
create table slow_targets as
select
    source,
    min(first_at) + max(landed_at - claimed_at) filter (claimed_at < first_at + interval 31 day) as inherited_until,
    max(last_at) - max(landed_at - claimed_at) filter (claimed_at > last_at - interval 31 day) as in_flight_since,
from overdue_claims
join tools using (tool)
join (select source, max(shifted_at) as last_at from shifted_effects group by source) using (source)
cross join (select min(began_at) as first_at from task_lives)
where is_owed
group by source;
