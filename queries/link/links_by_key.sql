-- An effect goes to the one call that carries its idempotency key: as its tool call id, or as an argument.
-- Only if any: from loose_effects where idempotency_key is not null
insert into links
with carried as (
    select tool, call_no, unnest(list_prepend(tool_call_id, idempotency_keys_in(arguments))) as idempotency_key
    from logged_calls
),
keys as (
    select tool, idempotency_key, min(call_no) as call_no
    from carried
    semi join loose_effects using (tool, idempotency_key)
    group by tool, idempotency_key
    having min(call_no) = max(call_no)
)
select effect_no, tool, call_no, task_no, 'idempotency_key', true, 1
from loose_effects as effect
join keys using (tool, idempotency_key)
join call_windows as call using (call_no, tool)
where shifted_at >= opens_at and (effect.key = call.key) is not false
qualify row_number() over (partition by effect_no order by call_no) = 1
    and (shifted_at <= closes_at or (status <> 'ok' and count(*) over (partition by call_no) = 1));
