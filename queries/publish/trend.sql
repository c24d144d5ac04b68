-- One row is one tool in one month, for the twelve months that end with the period, where the store has its effects.
-- A store that is too large to link whole gives the earlier months that were audited.
create table trend as
select
    month_of(happened_at)::date as month,  -- Its first day, in the configured time zone
    tool,  -- The tool's name
    count(*) filter (not is_orphan and finding is distinct from 'duplicate')
        as operations,  -- Effects that are neither duplicates nor orphans
    count(*) filter (finding = 'duplicate') as duplicates,  -- Duplicates
    case when duplicates > 0 or count(finding) = 0 then 1000 * duplicates / nullif(operations, 0) end
        as per_thousand,  -- Duplicates for each thousand operations; null if its repeats are only possible ones
from acts
left join (select act_no, finding from found where finding like '%duplicate') using (act_no)
where effect_no is not null
    and happened_at >= linked_since() and happened_at < period_end()
    and day_of(happened_at) >= first_trend_month()
group by month, tool
union all
from audited_trend semi join tools using (tool) where month >= first_trend_month() and month < day_of(linked_since())
order by month, tool;
