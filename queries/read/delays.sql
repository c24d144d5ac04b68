-- A delayed message counts from when it is due, unless work on it began sooner, since a retry moves that time on. One
-- that is not yet due, or was cancelled, is taken by nobody unless it shows work.
-- Only if any: from queued_messages where due_at is not null or is_cancelled
update queued_messages
set due_at = judged.due_at, has_other_date = is_other_date, is_due = judged.is_due,
    may_be_taken = first_at is not null or (judged.is_due and is_cancelled is not true),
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
    -- Without deliveries, an attempt that left no trace shows by an effect that no other message expects. After a delay
    -- too long for a retry, that is more likely the effect of the job which queued this one.
    attempts as (
        select
            message_id, happened_at - if(happened_at < due_at - late_effect(), late_effect(), interval 0 second), false,
        from (
            select tool, ask, message_ids[1] as message_id
            from expectations
            qualify sum(len(message_ids)) over (partition by tool, ask) = 1
        )
        join queued_messages using (message_id)
        join effects using (tool, ask)
        where not has_role('tasks') and happened_at >= sent_at - exit_after_run()
            and (due_at > happened_at + interval 12 hour) is not true
    ),
    work as (
        select message_id, min(moment) as first_at, max(moment) as last_at, bool_or(has_failed) as has_failed
        from (
            select message_id, started_at as moment, error is not null as has_failed from spans where kind <> 'producer'
            union all select message_id, happened_at, false from counted where role = 'tasks'
            union all from attempts
        )
        group by message_id
    ),
    -- Where most jobs were done before that time, it is some other date.
    voted as (
        select
            *, case when not has_failed then due_at > last_at + close_in_time() end as is_early,
            (count_if(is_early) over () >= greatest(3, count(is_early) over () / 2)) is true as is_other_date,
        from queued_messages
        left join work using (message_id)
    )
    select
        message_id, first_at, is_other_date, if(is_other_date, null, voted.due_at) as due_at,
        is_other_date or first_at is not null or (voted.due_at > greatest(
            (select max(happened_at) from counted), (select max(started_at) from spans)
        )) is not true as is_due,
    from voted
    where voted.due_at is not null or is_cancelled
) as judged
where queued_messages.message_id = judged.message_id;
