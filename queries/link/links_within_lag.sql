-- Where a target's effects land outside their calls, so do those of a silent retry. In so long a time, a person is a
-- rival to the call.
-- Only if any: from loose_effects, lags where greatest(sooner, later) > interval 0 second
insert into links
with calls as (
    select call_no, task_no, tool, key, opens_at - sooner as opens_at, closes_at + later as closes_at
    from suspect_calls
    semi join links using (call_no)
    join lags using (source)
    qualify row_number() over (partition by tool, key, opens_at order by call_no desc) = 1
)
select distinct on (effect_no) effect_no, effect.tool, call_no, task_no, 'match_and_time', false, 2
from loose_effects as effect
asof join calls on effect.tool = calls.tool and effect.key = calls.key and shifted_at >= opens_at
where shifted_at <= closes_at and (traced_task_no = task_no) is not false
order by effect_no, effect.tool;
