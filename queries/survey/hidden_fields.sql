-- One row is one source with rows in the period whose `expects`, `where` or `request_id` lies in broken JSON.
-- Empty unless any: from records where hidden_field is not null
create table hidden_fields as
select
    source, count(distinct coalesce(effect_id, message_id, place::varchar)) as count_rows,
    arg_min(hidden_field, place) as field, arg_min(concat_ws(', ', file, position_of(place)), place) as first_place,
from records
join (select part_no, file from parts where not is_revised) on part_no = place.part_no
-- Another row of the message may have its payload whole.
anti join (select unnest(message_ids) as message_id from expectations) using (message_id)
where hidden_field is not null and problem is null and coalesce(excluded, 'filtered') = 'filtered'
    and is_in_period(happened_at)
group by source;
