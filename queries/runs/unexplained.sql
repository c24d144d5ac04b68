-- One row is one finished task that lacks a call, and during which an effect came whose id and values no call has.
create table unexplained (task_no bigint);

-- Only if any: select 1 from task_runs having count_if(has_holes and trace = 'whole') >= greatest(3, 0.03 * count(*))
insert into unexplained
with uncalled as (
    select happened_at
    from (select effect_no, happened_at, unnest(matched) as each from target_records where excluded is null)
    anti join logged_calls on returned_effect_no = effect_no
    anti join logged_calls as call on call.tool = each.tool and call.key = key_of(match_values(each.match_values))
)
select task_no
from (from task_runs where has_holes and trace = 'whole')
asof join uncalled on date_trunc('second', began_at) <= happened_at
where happened_at <= last_span_at;
