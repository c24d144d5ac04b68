-- A call leaves an effect outside its span to a call that holds it, where the target is never so early or so late, or
-- the first call paused or was turned down. Lateness counts only between two requests, since a retry often overtakes
-- its call.
-- Only if any: from links where not is_inside
delete from links where effect_no in (
    with outside as (
        select
            effect_no, tool, effect.key, shifted_at, request_id,
            failure = 'pause' or shifted_at < opens_at - sooner - exit_after_run() as is_implausible,
            failure = 'refusal' or status = 'ok' and shifted_at > closes_at + later + worker_drift() as is_too_late,
        from links
        join suspect_calls using (call_no, tool)
        join hard_effects as effect using (effect_no, tool, source)
        join lags using (source)
        join tools using (tool, source)
        where not is_inside and returned_id is null and (is_implausible or is_too_late and not is_unique)
    ),
    holders as (
        from suspect_calls
        where (failure in ('refusal', 'pause')) is not true
        qualify closes_at = max(closes_at) over (partition by tool, key order by opens_at)
    )
    select effect_no
    from outside
    asof join holders as call on outside.tool = call.tool and outside.key = call.key and shifted_at >= opens_at
    where shifted_at <= closes_at and (is_implausible or outside.request_id <> call.request_id)
);
