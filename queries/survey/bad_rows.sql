-- One row is one input row that was set aside, or kept with a value unread. A row without a time counts wherever its
-- file does.
-- Empty unless any: select 1 from records where coalesce(problem, flaw) is not null
--   union all select 1 from mapped_spans where problem is not null
create table bad_rows as
with every as (
    select place, problem, flaw, happened_at from records
    union all
    select place, problem, null, started_at
    from mapped_spans as span
    -- A request repeats the calls of its history without their times, which an earlier file has.
    anti join (
        select source, tool_call_id, name, arguments from mapped_spans where scope = 'transcript' and problem is null
    ) as dated
        on span.scope = 'transcript' and span.started_at is null and span.source = dated.source
            and span.tool_call_id = dated.tool_call_id and span.name = dated.name and span.arguments = dated.arguments
    where problem is not null
),
extents as (
    select reading_no, source, min(moment) as first_at, max(moment) as last_at
    from (
        select place, happened_at as moment
        from records
        where problem is null
        union all
        select place, started_at
        from spans
    )
    join parts on part_no = place.part_no
    group by all
)
select
    place, parts.source, file,
    coalesce(problem, flaw) as problem,
    problem is not null as is_set_aside,
from every
join parts on parts.part_no = place.part_no
left join extents on extents.reading_no = parts.reading_no
where coalesce(problem, flaw) is not null and not is_revised and case
    when problem is null then is_in_period(happened_at)
    when year(happened_at) between 1990 and 2200 then is_in_period(happened_at)
    -- What follows a torn end is unknown, so the file counts until its source is heard from again.
    else coalesce(
        first_at < period_end() and (
            last_at >= period_start()
            or not exists (from extents as newer where newer.source = parts.source and newer.last_at > extents.last_at)
        ),
        true
    )
end;
