-- Repeats that the agent may have meant.

create macro is_named_for(tool, verbs) as
    regexp_matches(regexp_replace(tool, '([a-z])([A-Z])', '\1_\2', 'g'), '(?i)(\b|_)(' || verbs || ')(\b|_)');

create view undoing_tools as
select tool from tools
where is_named_for(tool, 'cancel|delete|remove|revoke|void|reverse|undo|release|un(book|assign|subscribe|lock|block)');

-- A booking may be made again once it was cancelled. The call that did so names its id, or all of its values.
-- Only if any: from logged_calls semi join undoing_tools using (tool) where exists (from doubted_forks)
update doubted_forks
set doubt = 'undone'
where doubt is null and act_no in (
    with undoings as (
        select tool, started_at, match_values(arguments->>'$.*') || match_values as named, unnest(named) as name
        from logged_calls
        semi join undoing_tools using (tool)
        where status = 'ok' and not is_paused
    ),
    repeats as (
        select
            fork.act_no, act.tool, earlier.shifted_at as made_at, act.shifted_at + act.resolution as remade_at,
            effect_id, coalesce(given_values, act.key->>'$[*]') as own_values,
            unnest([effect_id, own_values[1]]) as name,
        from doubted_forks as fork
        join acts as act using (act_no)
        join acts as earlier on earlier.act_no = relative_act_no
        left join (select call_no, match_values as given_values from logged_calls where key is not null) as call
            on call.call_no = earlier.call_no
        join (select effect_no, effect_id from target_records) as target on target.effect_no = earlier.effect_no
    )
    select act_no
    from repeats
    asof join undoings on repeats.name = undoings.name and started_at <= remade_at
    where started_at > made_at and repeats.tool <> undoings.tool
        and (list_contains(named, effect_id) or list_has_all(named, own_values))
);

create view setting_tools as select tool from tools where is_named_for(tool, 'set|change|update|move|assign|switch');

-- A value that was changed may be set back.
-- Only if any: from setting_tools
update doubted_forks
set doubt = 'undone'
where doubt is null and sign = 'asked_again' and act_no in (
    with changes as (
        select act_no, tool, run_no, key, key->>'$[*]' as own_values
        from acts
        semi join setting_tools using (tool)
        where effect_no is not null
    ),
    placed as (
        select act_no, key, unnest(own_values) as value, digest(tool, run_no, value) as subject_no from changes
    )
    select act_no
    from placed
    qualify key <> lag(key) over (partition by subject_no order by act_no)
);

create macro quantity_in(arguments) as try_cast(
    regexp_extract(arguments, '(?i)"(qty|quantity|count|copies|seats|tickets)": ?"?(\d+)"?[,}]', 2) as integer
);

-- A tool may make a row for each unit of a quantity, as one does that issues tickets. Most such calls then show it.
-- Only if any: select 1 from doubted_forks join acts using (act_no) join logged_calls using (call_no)
--   where sign = 'one_call' and quantity_in(arguments) > 1
update doubted_forks
set doubt = 'quantity'
where doubt is null and sign = 'one_call' and act_no in (
    with counted as (
        select call_no, tool, count(*) as count_effects, any_value(quantity) as quantity
        from (select call_no, quantity_in(arguments) as quantity from logged_calls where quantity > 1)
        join acts using (call_no)
        where effect_no is not null
        group by call_no, tool
    )
    select act_no
    from acts
    semi join (
        from counted
        qualify count_effects <= quantity and avg((count_effects >= quantity)::integer) over (partition by tool) > 0.5
    ) using (call_no)
);

-- A target may cut two different values to one.
-- Only if any: select 1 from spellings group by tool, held_key having min(gist_of(given_key)) <> max(gist_of(given_key))
update doubted_forks
set doubt = 'merged_values'
where doubt is null and act_no in (
    with given as (
        select act_no, gist_of(key_of(match_values)) as gist, gist = gist_of(key) as is_as_held
        from (select act_no, call_no from acts)
        join (from logged_calls where key in (select held_key from spellings)) using (call_no)
    )
    select fork.act_no
    from doubted_forks as fork
    join given as own using (act_no)
    join given as relative on relative.act_no = relative_act_no
    where own.gist <> relative.gist and not (own.is_as_held or relative.is_as_held)
);
