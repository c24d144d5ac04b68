-- One row is one response that asked for a call, with no more than a timeline shows of it.
create table turn_spans as
select span_no as response_no, span_id, ended_at, place from responses where span_no in (select response_no from turns);
