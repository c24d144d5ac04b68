-- What the erasures do to the stored rows.
create table marked_rows as
select row_id, erasure_no, meaning
from (
    select row_id, role, dated_at, mark_of(unnest(keys)) as mark
    from stored_rows
    where role = 'effects' or (dated_at >= (select max(until) from erasures)) is not true
        or exists (from marks join erasures using (erasure_no) where kind = 'date' and meaning = 'dropped')
)
join marks using (mark)
join erasures using (erasure_no)
-- A queue may use an id again, and a target does not.
where kind = 'date' or role = 'effects' or (dated_at >= until) is not true;

-- One row is one stored row that goes. A trace that comes in after its message was forgotten follows it.
create table dropped_rows as
with marked as (
    select row_id from marked_rows where meaning = 'dropped'
),
old as (
    select row_id
    from (select row_id, erasure_no from stored_rows join erasures on kind = 'date' and dated_at < until)
    anti join (from marked_rows where meaning = 'spared') using (row_id, erasure_no)
),
late_traces as (
    select node
    from stored_rows
    where role = 'traces' and message_id is not null
    group by node
    having bool_and(row_id in (from marked) and mark_of('message ' || message_id) in (from dropped_marks))
)
from marked
union from old
union select row_id from stored_rows semi join late_traces using (node);

-- So do a transcript's result, question and answer from the files beside its call, which may have no mark.
create table gone_rows as
with dropped as (
    from told_rows semi join dropped_rows using (row_id) where kind = 'tool'
),
earlier as (
    from told_rows where started_at < (select max(until) from erasures where kind = 'customer')
)
from dropped_rows
union
select row_id
from (from earlier where span_id = 'reply')
semi join dropped using (handle)
anti join (from told_rows anti join dropped_rows using (row_id) where kind = 'tool') using (handle)
union
select row_id from (from earlier where is_fragment) semi join dropped using (thread);

-- One row is one row that stays though it names a forgotten customer. It `is_late` if it came in afterwards.
create table named_rows as
select row_id, erasure_no, meaning is null as is_late
from mentions_of(names)
left join (select distinct * from marked_rows where meaning = 'masked') using (row_id, erasure_no)
anti join gone_rows using (row_id)
anti join (from marked_rows where meaning = 'spared') using (row_id, erasure_no);

-- One row is one message that stays, and asked for something of a forgotten customer's.
create table asking_rows as
select row_id, message_id
from stored_rows
anti join gone_rows using (row_id)
where role in ('messages', 'tasks') and mark_of('shared ' || message_id) in (from dropped_marks);

-- One row is one row in which a name becomes its alias. A number or a short name does only where a list shared it.
create table masking_rows as
select row_id, erasure_no from named_rows semi join (from names where is_searched) using (erasure_no)
union
select row_id, erasure_no
from (
    select row_id, role, dated_at, mark_of('listed ' || node) as mark
    from stored_rows
    where exists (from names where not is_searched)
)
join marks using (mark)
join erasures using (erasure_no)
anti join gone_rows using (row_id)
where role = 'effects' or (dated_at >= until) is not true;
