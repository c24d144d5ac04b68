-- Where parts of different amounts are paid again, each repeats its own amount, and not the part just before it.
create view priced_repeats with (defer_binding) as
from (select act_no, original_act_no from relatives union select original_act_no, original_act_no from relatives)
join (select act_no, effect_no from acts) using (act_no)
join (select effect_no, amount from target_records) using (effect_no);

-- Only if any: select 1 from priced_repeats group by original_act_no having count(*) > 3 and min(amount) < max(amount)
update relatives
set relative_act_no = own.equal_no
from (
    with repeats as (
        select act_no, amount, lag(act_no) over (partition by original_act_no, amount order by act_no) as equal_no
        from priced_repeats
        qualify equal_no is not null
    )
    select act_no, own.equal_no
    from relatives
    join repeats as own using (act_no)
    join repeats as nearest on nearest.act_no = relative_act_no and nearest.amount <> own.amount
) as own
where relatives.act_no = own.act_no;
