-- One row is one entry in the bridge's ledger, at its own time, so that the bridge balances over any day or period.
create view bridge_entries as
with requests as (
    select request_id, min(sent_at) as asked_at from queued_messages group by request_id
),
queued as (
    select
        request_id, delivered_at,
        case
            when row_number() over (partition by request_id order by task_no) = 1 then 'carried'
            when row_number() over (partition by message_id order by task_no) = 1 then 'resubmitted'
            else 'redelivered'
        end as line,
    from task_lives
    where is_queued
),
made as (
    select
        tool, happened_at,
        case
            when is_orphan then 'orphans'
            when call_no is null then 'unlogged'
            when row_number() over (partition by call_no order by act_no) = 1 then 'carried'
            else 'silent_retries'
        end as line,
    from acts
    where effect_no is not null
)
select null::varchar as tool, asked_at as moment, 'requests' as line, 1 as change from requests
union all
select
    null, asked_at, case when request_id in (select request_id from queued) then 'carried' else 'not_delivered' end, -1,
from requests
union all
select null, delivered_at, line, 1 from queued
union all
select tool, started_at, 'calls', 1 from logged_calls
union all
select tool, started_at, outcome, -1 from logged_calls join call_outcomes using (call_no)
union all
select tool, started_at, 'carried', -1 from logged_calls semi join links using (call_no)
union all
select tool, happened_at, line, 1 from made;
