-- Repeats that the agent may have meant.

create macro in_words(tool) as regexp_replace(tool, '([a-z])([A-Z])', '\1_\2', 'g');
create macro is_named_for(tool, verbs) as regexp_matches(in_words(tool), '(?i)(\b|_)(' || verbs || ')(\b|_)');

create view undoing_tools with (defer_binding) as
select tool from tools
where is_named_for(tool, 'cancel|delete|remove|revoke|void|reverse|undo|release|un(book|assign|subscribe|lock|block)');

-- `cancel_booking` may undo `book`, and `release_shipment` hardly undoes `charge`.
create macro is_about(undoer, tool) as regexp_matches(in_words(undoer), '[^A-Za-z]') and not list_contains([
    contains(lower(tool), word[:4]) for word in string_split_regex(lower(in_words(undoer)), '[^a-z]+')[2:]
], false);

-- A booking may be made again once each earlier one was cancelled, by a call that names its id or all its values.
-- Only if any: from undoing_tools
update doubted_forks
set doubt = 'undone'
where doubt is null and act_no in (
    with undoings as (
        select
            tool, source, run_no, started_at, match_values(arguments->>'$.*') || match_values as named,
            unnest(named) as name,
        from logged_calls
        semi join undoing_tools using (tool)
        where status = 'ok' and not is_paused
    ),
    repeats as (
        select
            fork.act_no, act.operation_no, act.tool, source, act.run_no, earlier.shifted_at as made_at,
            act.shifted_at + act.resolution as remade_at,
            effect_id, coalesce(given_values, act.key->>'$[*]') as own_values,
            unnest([effect_id, own_values[1]]) as name,
        from doubted_forks as fork
        join acts as act using (act_no)
        join acts as earlier on earlier.act_no = relative_act_no
        left join (select call_no, match_values as given_values from logged_calls where key is not null) as call
            on call.call_no = earlier.call_no
        join (select effect_no, effect_id, source from target_records) as target on target.effect_no = earlier.effect_no
    ),
    judged as (
        select act_no, operation_no, bool_or(started_at > made_at and repeats.tool <> undoings.tool and (
            list_contains(named, effect_id)
                -- A short number may be another table's.
                and not regexp_full_match(effect_id, if(repeats.run_no = undoings.run_no, '\d\d?', '\d{1,6}'))
            or (list_contains(named, effect_id) or list_has_all(named, own_values))
                and (repeats.source = undoings.source or is_about(undoings.tool, repeats.tool))
        )) is true as is_undone
        from repeats
        asof left join undoings on repeats.name = undoings.name and started_at <= remade_at
        group by act_no, operation_no
    )
    select act_no from judged qualify bool_and(is_undone) over (partition by operation_no order by act_no)
);

create view setting_tools with (defer_binding) as
select tool from tools where is_named_for(tool, 'set|change|update|assign|switch');

-- A value that was changed may be set back. The first match value says whose it is.
-- Only if any: from setting_tools
update doubted_forks
set doubt = 'undone'
where doubt is null and sign = 'asked_again' and act_no in (
    select act_no
    from acts
    semi join setting_tools using (tool)
    where effect_no is not null
    qualify key <> lag(key) over (partition by tool, run_no, key->>0 order by act_no)
);

-- What bounced or was cancelled may be made anew. A cancellation after the repeat is its repair.
-- Only if any: from setbacks
update doubted_forks
set doubt = 'setback'
where doubt is null and act_no in (
    select act_no
    from (from acts semi join (from acts semi join setbacks using (effect_no)) using (operation_no))
    join (select effect_no, reversed_at from target_records) using (effect_no)
    left join setbacks using (effect_no, tool, key)
    window earlier as (partition by operation_no order by act_no rows between unbounded preceding and 1 preceding)
    qualify setback is null and bool_and(setback is not null) over earlier
        and (max(reversed_at) over earlier >= happened_at + resolution) is not true
);

-- Two shops may each count their orders from 1. But a guest may be a new customer at each try, for the same amount.
-- Only if any: from doubted_forks where exists (from tools where is_unique)
--   and exists (from target_records where customer is not null)
update doubted_forks
set doubt = 'other_customer'
where doubt is null and act_no in (
    select act_no
    from (from acts semi join (from acts semi join doubted_forks using (act_no)) using (operation_no) where is_unique)
    join (select effect_no, lower(customer) as customer, amount from target_records) using (effect_no)
    window
        operation as (partition by operation_no order by act_no),
        equal_amounts as (partition by operation_no, amount order by act_no)
    qualify bool_and(customer is not null) over operation
        and row_number() over (partition by operation_no, customer order by act_no) = 1
        and row_number() over (partition by operation_no, request order by act_no) = 1
        and (shifted_at - interval 1 day < lag(shifted_at) over equal_amounts) is not true
);

create view altered_acts with (defer_binding) as
select act_no, given_key, acts.key
from acts
join (select call_no, given_key from given_calls) using (call_no)
where given_key <> acts.key and call_no not in (from spread_calls);

-- A target may cut two different values to one.
-- Only if any: from logged_calls join acts using (call_no)
--   where logged_calls.key <> acts.key or exists (from spellings)
update doubted_forks
set doubt = 'merged_values'
where doubt is null and act_no in (
    with given as (
        select act_no, gist_of(given_key) as gist from altered_acts where gist <> gist_of(key)
    )
    select fork.act_no
    from doubted_forks as fork
    join given as own using (act_no)
    join given as relative on relative.act_no = relative_act_no
    where own.gist <> relative.gist
);
