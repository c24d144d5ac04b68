-- A request did run if its task made an effect with its values, after it was asked, that no call accounts for.
-- Only if any: from unconfirmed_calls
update links
set call_no = confirmed.call_no
from (
    with distinct_requests as (
        from unconfirmed_calls as request
        where not exists (
            from logged_calls as call
            where (call.task_no, call.tool, call.key) = (request.task_no, request.tool, request.key)
                and call.started_at + clock_jitter() >= request.started_at
                and (call.tool_call_id <> request.tool_call_id) is not true
        )
        qualify row_number() over (partition by task_no, tool, key, tool_call_id order by call_no) = 1
    ),
    ranked_requests as (
        select
            call_no, task_no, tool, key, started_at,
            row_number() over (partition by task_no, tool, key order by call_no desc) as rank,
        from distinct_requests
    ),
    ranked_effects as (
        select
            effect_no, task_no, tool, key, shifted_at + resolution as latest_at,
            row_number() over (partition by task_no, tool, key order by shifted_at desc, effect_no desc) as rank,
        from links
        join shifted_effects using (effect_no, tool)
        -- A resume takes up the result of a call that had ended, and the checkpoints then show it as a later call.
        anti join (
            select returned_effect_no as effect_no from logged_calls semi join checkpointed using (span_no)
        ) using (effect_no)
        where call_no is null
    )
    select effect_no, call_no
    from ranked_requests
    join ranked_effects using (task_no, tool, key, rank)
    where latest_at + clock_jitter() >= started_at
) as confirmed
where links.effect_no = confirmed.effect_no;

-- Only if any: from unconfirmed_calls
insert into logged_calls from unconfirmed_calls semi join links using (call_no);
