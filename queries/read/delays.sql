-- A delayed message counts from when it is due, unless work on it began sooner, since a retry moves that time on. Where
-- most work was over by then, the column is some other date.
-- Only if any: from queued_messages where due_at is not null
update queued_messages
set due_at = judged.due_at, is_due = first_at is not null or (judged.due_at > ends_at) is not true,
    sent_at = case
        when judged.due_at > sent_at + close_in_time() then greatest(sent_at, least(judged.due_at, first_at))
        else sent_at
    end
from (
    with counted as not materialized (
        from records where problem is null and excluded is null
    ),
    effects as (
        select tool, ask_of(key_of(texts), texts, asked) as ask, happened_at
        from (
            select happened_at, each.tool, match_values(each.match_values) as texts
            from (select happened_at, unnest(matched) as each from target_records where excluded is null)
        )
        join tools using (tool)
    ),
    -- An attempt that left no trace shows by an effect that no other request expects.
    attempts as (
        select message_id, happened_at - if(happened_at < due_at - late_effect(), late_effect(), interval 0 second)
        from (from expectations qualify count(*) over (partition by tool, ask) = 1)
        join queued_messages using (request_id)
        join effects using (tool, ask)
        where happened_at >= sent_at - exit_after_run()
    ),
    work as (
        select message_id, min(moment) as first_at, max(moment) as last_at
        from (
            select message_id, started_at as moment from spans where kind <> 'producer'
            union all select message_id, happened_at from counted where role = 'tasks'
            union all from attempts
        )
        group by message_id
    )
    select
        message_id, first_at,
        avg(((due_at > last_at + close_in_time()) is true)::integer) filter (last_at is not null) over () > 0.5
            as is_other_date,
        if(is_other_date, null, due_at) as due_at,
        greatest((select max(happened_at) from counted), (select max(started_at) from spans)) as ends_at,
    from queued_messages
    left join work using (message_id)
) as judged
where queued_messages.message_id = judged.message_id and queued_messages.due_at is not null;
