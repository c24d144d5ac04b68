-- One row is one task whose responses asked for more calls than its traces show to have run,
-- with how many more, and how many of its calls paused.
create table shortfalls as
with counts as (
    select run_no, count(*) as count_short, 0 as count_paused
    from (select run_no, unnest(requested).name as tool from model_spans)
    semi join tools using (tool)
    group by run_no
    union all
    -- What a resumed run opens with was asked for in the run that paused.
    select coalesce(paused_run_no, executions.run_no), count(pauses.call_no) - count(*), count(pauses.call_no)
    from executions
    left join pauses using (call_no)
    left join (select run_no, paused_run_no, first_response_at from resumptions join runs using (run_no)) as resumed
        on resumed.run_no = executions.run_no and is_opening(started_at, first_response_at)
    where not is_logged and executions.call_no not in (select span_no from checkpointed where is_request)
    group by all
)
select task_no, sum(count_short) as count_short, sum(count_paused) as count_paused
from counts
join run_tasks using (run_no)
group by task_no
having sum(count_short) > 0;

-- A response may be on record twice: in a span of the framework, and in one of the model's client within it.
-- Only if any: from shortfalls
update shortfalls
set count_short = count_short - count_echoed
from (
    with asking as (
        select task_no, span_no, parent_no, started_at, ended_at, requested
        from model_spans
        join run_tasks using (run_no)
        semi join shortfalls using (task_no)
        where len(requested) > 0
    ),
    echoes as (
        from asking
        qualify parent_no in (select span_no from asking) or started_at < max(ended_at) over (
            partition by task_no, requested order by started_at, ended_at desc, span_no
            rows between unbounded preceding and 1 preceding
        )
    )
    select task_no, count(*) as count_echoed
    from (select task_no, unnest(requested).name as tool from echoes)
    semi join tools using (tool)
    group by task_no
) as echoed
where shortfalls.task_no = echoed.task_no;
