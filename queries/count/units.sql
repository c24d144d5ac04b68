-- One call may rightly make several equal rows.

-- One row is one such row after the first, and that first one.
create table further_units (act_no bigint, first_act_no bigint, unit_no bigint);

-- A list may name one element several times.
-- Only if any: from call_elements where count_listed > 1
insert into further_units
select act_no, first(act_no) over element, row_number() over element as unit_no
from acts
join call_elements using (call_no, key)
window element as (partition by call_no, key order by act_no)
qualify unit_no between 2 and count_listed;

create macro quantity_in(arguments) as try_cast(
    regexp_extract(arguments, '(?i)"(qty|quantity|count|copies|seats|tickets)": ?"?(\d+)"?[,}]', 2) as integer
);

-- A tool may make a row for each unit of a quantity, as one does that issues tickets. Most such calls then show it.
-- Only if any: select 1 from doubted_forks join acts using (act_no) join logged_calls using (call_no)
--   where sign = 'one_call' and quantity_in(arguments) > 1
insert into further_units
with units as (
    select
        act_no, tool, quantity, first(act_no) over call as first_act_no, row_number() over call as unit_no,
        count(*) over (partition by call_no) as count_effects,
    from (select call_no, quantity_in(arguments) as quantity from logged_calls where quantity > 1)
    join acts using (call_no)
    where effect_no is not null
    window call as (partition by call_no order by act_no)
)
select act_no, first_act_no, unit_no
from units
anti join further_units using (act_no)
where unit_no between 2 and quantity and tool in (
    select tool from units where unit_no = 1 group by tool having avg((count_effects >= quantity)::integer) > 0.5
);

-- Where earlier calls made as many, each is what the first is: a duplicate for the same cause. Else it may be wanted.
-- Only if any: from further_units
update doubted_forks
set doubt = if(opening.is_duplicate, null, 'quantity'),
    sign = opening.sign, cause = opening.cause, variant = opening.variant, candidates = opening.candidates,
    earlier_act_no = opening.earlier_act_no, later_act_no = opening.later_act_no,
    confidence = if(opening.confidence is null, null, 'likely')
from (
    with repeats as (
        select fork.*, count_before
        from (from doubted_forks where doubt is null) as fork
        join (
            select act_no, row_number() over (partition by operation_no order by act_no) - 1 as count_before
            from acts
            semi join (from acts semi join further_units using (act_no)) using (operation_no)
            where effect_no is not null
        ) using (act_no)
    )
    select further_units.act_no as further_no, repeats.*, repeats.act_no is not null as is_duplicate
    from further_units
    left join repeats on repeats.act_no = first_act_no and unit_no <= count_before
) as opening
where doubted_forks.act_no = further_no and doubted_forks.doubt is null and doubted_forks.sign = 'one_call';
