-- One row is one bug: the period's duplicates of one tool, cause and variant, with the patterns that no single case
-- shows.
-- Empty unless any: from cases where finding = 'duplicate'
create table bugs as
with repeats as (
    select
        digest(tool, cause, variant) as bug_no, tool, cause, variant, case_id, cases.happened_at, act.shifted_at,
        later.version,
        -- A lease shows between deliveries, and a timeout between effects.
        case
            when earlier.task_no <> later.task_no then seconds_between(earlier.began_at, later.began_at)
            when earlier.call_no <> later.call_no then seconds_between(earlier.started_at, later.started_at)
            else seconds_between(relative.happened_at, act.happened_at)
        end as gap_seconds,
    from cases
    join cited as act on act.act_no = cases.act_no
    join cited as relative on relative.act_no = relative_act_no
    join cited as earlier on earlier.act_no = earlier_act_no
    join cited as later on later.act_no = later_act_no
    where finding = 'duplicate' and is_in_period(cases.happened_at)
),
gathered as (
    select
        bug_no, tool, cause, variant,
        count(*) as count_cases,
        min(happened_at) as first_at,
        max(happened_at) as last_at,
        min(shifted_at) as onset_at,
        arg_min(case_id, (happened_at, case_id)) as first_case_id,
        median(gap_seconds) as gap_seconds,
    from repeats
    group by all
),
-- Every pattern is held against the tool's effects, so that it is more than where the traffic was.
traffic as (
    select tool, shifted_at, version
    from acts
    left join task_lives using (task_no)
    where effect_no is not null and is_in_period(happened_at)
),
totals as (
    select tool, count(*) as count_effects from traffic group by tool
),
-- The starts that a deploy causes belong to the deploy.
upheavals as (
    select happened_at, case when bool_or(is_near_deploy) then 'deploy' else 'restart' end as kind
    from (
        select
            *,
            bool_or(kind = 'deploy') over (
                order by happened_at range between close_in_time() preceding and current row
            ) as is_near_deploy,
        from lifecycle_events
    )
    where kind in ('start', 'deploy')
    group by happened_at
),
exposed as (
    select tool, kind, count(*) as count_exposed
    from traffic
    asof join upheavals on shifted_at >= happened_at
    where shifted_at <= happened_at + close_in_time()
    group by all
),
bursts as (
    select
        bug_no, tool, kind, count(*) as count_in_burst,
        mode(upheavals.happened_at order by upheavals.happened_at) as event_at,
    from repeats
    asof join upheavals on shifted_at >= upheavals.happened_at
    where shifted_at <= upheavals.happened_at + close_in_time()
    group by all
),
onsets as (
    select
        bug_no, change.kind, change.happened_at,
        count_if(traffic.shifted_at >= change.happened_at) / count(*) as share_after,
    from gathered
    asof join (
        select happened_at, max(kind) as kind
        from lifecycle_events
        where kind in ('deploy', 'scale')
        group by happened_at
    ) as change on onset_at >= change.happened_at
    join traffic using (tool)
    group by all
),
patterns as (
    select
        bug_no, 'burst' as pattern, count_in_burst as count_fitting, kind as subject, event_at,
        count_exposed / count_effects as usual_share,
    from bursts
    join gathered using (bug_no, tool)
    join exposed using (tool, kind)
    join totals using (tool)
    where count_in_burst >= count_cases / 2 and usual_share * 2 <= count_in_burst / count_cases
        and is_beyond_chance(count_in_burst, usual_share, 1)
    union all by name
    select
        bug_no, 'onset' as pattern, count_cases as count_fitting, kind as subject, happened_at as event_at,
        share_after as usual_share,
    from onsets
    join gathered using (bug_no)
    where is_beyond_chance(count_cases, share_after, 2)
    union all by name
    select
        bug_no, 'version' as pattern, count_fitting, version as subject,
        count_in_version / count_versioned as usual_share,
    from (select bug_no, tool, version, count(*) as count_fitting from repeats group by all)
    join gathered using (bug_no, tool)
    join (
        select tool, version, count(*) as count_in_version, sum(count(*)) over (partition by tool) as count_versioned
        from traffic where version is not null group by tool, version
    ) using (tool, version)
    where count_fitting >= 0.95 * count_cases and usual_share < 0.9 and is_beyond_chance(count_fitting, usual_share, 2)
    union all by name
    select
        bug_no, 'constant_gap' as pattern,
        count_if(abs(repeats.gap_seconds / gathered.gap_seconds - 1) <= 0.1) as count_fitting,
    from repeats
    join gathered using (bug_no)
    where gathered.gap_seconds >= 1 and gathered.cause not in ('model_loop', 'parallel_calls')
    group by bug_no
    having count_fitting >= greatest(3, 0.7 * count(*))
)
select
    gathered.* exclude (bug_no, onset_at),
    coalesce(patterns, []) as patterns,
from gathered
left join (
    select bug_no, list({
        'pattern': pattern, 'count_fitting': count_fitting, 'subject': subject, 'event_at': event_at,
        'usual_share': usual_share
    } order by pattern, subject) as patterns
    from patterns
    group by bug_no
) using (bug_no);
