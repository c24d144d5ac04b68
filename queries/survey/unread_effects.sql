-- One row is one of the first rows of a target that were set aside, or that another row's id hides.
create table unread_effects as
select source, unread_text
from records
where role = 'effects' and problem is not null and place.part_no in (select part_no from parts where not is_revised)
qualify row_number() over (partition by source order by place) <= 1000
union all
select source, array_to_string(texts, ' ')
from reused_ids
qualify row_number() over (partition by source order by happened_at desc, effect_no, texts) <= 1000;
