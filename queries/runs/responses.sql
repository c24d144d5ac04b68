-- One row is one span of a model. One inside a tool belongs to that tool's own agent.
create table model_spans as
select
    span_no, run_no, coalesce(first_run_no, run_no) as series_no, hash(series_no, call_no) as agent_no, started_at,
    ended_at, requested, span_id, parent_no, place, requested is not null as shows_requests,
    error is null as is_response,
from span_tree
left join resumptions using (run_no)
where kind = 'model';

-- One row is one model response.
create view responses with (defer_binding) as
select * exclude (run_no, is_response) from model_spans where is_response;

-- Two instrumentations may record one response; the one that lists its calls says more.
update model_spans
set is_response = false
where span_no in (
    select span_no
    from responses
    where hash(agent_no, ended_at) in (select hash(agent_no, ended_at) from responses group by all having count(*) > 1)
    qualify row_number() over (partition by agent_no, ended_at order by not shows_requests, span_no) > 1
);
