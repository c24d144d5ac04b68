-- One row is one act after a lull in its run, and when the last such lull ended.
-- Empty unless any: from lulls
create table sittings as
select act_no, resumed_at
from (select act_no, run_no, call_no from acts) as act
join (select call_no, started_at from logged_calls) using (call_no)
asof join lulls on act.run_no = lulls.run_no and started_at >= resumed_at;
