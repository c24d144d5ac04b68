-- One row is one call without an effect, and a record near it with its values that does not count: `where` left it out,
-- or the target has yet to settle it.
-- Empty unless any: from target_records where excluded in ('filtered', 'unsettled')
create table sidelined_calls as
with left_out as (
    select effect_no, excluded, tool, key_of(texts) as key, happened_at - as_interval(offset_seconds) as shifted_at
    from (
        select effect_no, excluded, source, happened_at, each.tool, match_values(each.match_values) as texts
        from (select *, unnest(matched) as each from target_records where excluded in ('filtered', 'unsettled'))
    )
    join clocks using (source)
)
select call_no, effect_no, excluded
from (from call_windows anti join links using (call_no)) as call
asof join left_out on call.tool = left_out.tool and call.key = left_out.key and opens_at <= shifted_at
where (returned_id is null or returned_excluded = excluded) and shifted_at <= closes_at + late_effect()
    -- What a call that was turned down leaves behind will never settle.
    and (excluded = 'filtered' or coalesce(failure, 'timeout') = 'timeout');
