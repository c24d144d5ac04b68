-- One row is one element of a call's list, and whether its operation has an effect, of this call or another.
-- Empty unless any: from call_elements
create table spread_elements as
with asked as (
    select call_no, status, operation_of(tool, element.key, act_no, is_unique, request) as operation_no
    from call_elements as element
    join (
        select distinct on (call_no) call_no, act_no, status, is_unique, request
        from acts
        semi join call_elements using (call_no)
        order by call_no, act_no
    ) using (call_no)
)
select *, operation_no in (select operation_no from acts where effect_no is not null and not is_orphan) as is_made
from asked;

-- One row is one call whose list became rows.
create view spread_calls as select call_no from spread_elements where is_made;
