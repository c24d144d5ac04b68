-- A call that was turned down, or a success whose target is never so late, leaves a late effect to another request's
-- call that holds it.
-- Only if any: from links where not is_inside
delete from links where effect_no in (
    with late as (
        select effect_no, tool, effect.key, shifted_at, request_id
        from links
        join suspect_calls using (call_no, tool)
        join hard_effects as effect using (effect_no, tool, source)
        join lags using (source)
        where not is_inside
            and (failure = 'refusal' or status = 'ok' and shifted_at > closes_at + later + worker_drift())
    )
    select effect_no
    from late
    asof join (from suspect_calls where failure is distinct from 'refusal') as call
        on late.tool = call.tool and late.key = call.key and shifted_at >= opens_at
    where shifted_at <= closes_at and late.request_id <> call.request_id
);
