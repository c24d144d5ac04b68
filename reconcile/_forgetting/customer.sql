-- Whose the effects are. A mail address may be in any case, or follow a name; all else must be spelt alike.
create table mentions as select distinct row_id from mentions_of(wanted_name);
create or replace view suspects as from mentions;

create macro has_phrase(text, part) as contains(' ' || phrase_of(text) || ' ', ' ' || phrase_of(part) || ' ');
-- o'brien@x.com is not brien@x.com.
create macro unbroken(text) as regexp_replace(nfc_normalize(text), '(\pL)[''’](\pL)', '\1_\2', 'g');

-- One row is one name in one value of `customer`.
create table customers as
select
    customer, name,
    contains(forget_name(), '@') and has_phrase(unbroken(name), unbroken(forget_name())) as has_address,
    has_phrase(name, forget_name()) and not has_address as is_namesake,
    nfc_normalize(forget_name()) in (nfc_normalize(name), nfc_normalize(customer))
        or (has_address and len(split(name, '@')) = 2) as is_them,
from (select customer, trim(unnest(names_in(customer))) as name from (select distinct customer from target_records))
where name <> '';

create table owned_effects as
with named as (
    select distinct node from stored_rows semi join mentions using (row_id) where role = 'effects'
),
judged as (
    select
        effect_no, source, node, story, customer, matched, is_named,
        coalesce(is_alone, is_named) as is_theirs,
        is_theirs or is_among is true as is_concerned,
        is_namesake,
    from target_records
    left join (
        select
            customer, bool_and(is_them) as is_alone, bool_or(is_them or has_address) as is_among,
            bool_or(is_namesake) as is_namesake,
        from customers
        group by customer
    ) using (customer)
    join (select *, node in (from named) as is_named from effect_nodes) using (effect_no)
    join (select node as hashed, story from stories) on hashed = md5_number(node)
    where excluded is distinct from 'reversal'
)
select
    *,
    not is_theirs
        and (customer is not null or bool_or(is_theirs and customer is null) over (partition by story, source))
        as is_others,
from judged;

-- One row is one story that concerns the customer. It goes whole unless it has someone else's effects.
create table their_stories as
select
    story,
    count_if(is_others) > 0 as is_shared,
    -- Ann Lee is not Mary Ann Lee.
    count_if(is_concerned) = 0 and bool_or(is_namesake) is true as is_namesakes,
from (
    select story from story_rows semi join mentions using (row_id)
    union
    select story from owned_effects where is_concerned
)
left join (
    select story, is_namesake, is_concerned, is_others from owned_effects
) using (story)
group by story;

update their_stories set is_shared = coalesce(is_shared, false), is_namesakes = coalesce(is_namesakes, false);

create table others as
select name as customer, not bool_or(is_namesakes) as is_masked
from owned_effects
join their_stories using (story)
join customers using (customer)
where is_others and not is_them
group by name;

-- Of a shared story, the customer's effects go, with the calls for them and what the messages ask for.
create table chosen as
with recursive shared_effects as (
    from owned_effects semi join (from their_stories where is_shared) using (story)
),
their_operations as (
    select story, tool, key
    from shared_effects
    join acts using (effect_no)
    group by story, tool, key
    having bool_and(is_theirs)
),
their_makers as (
    select span_no
    from shared_effects
    join acts using (effect_no)
    join logged_calls using (call_no)
    group by span_no
    having bool_and(is_theirs)
),
their_calls as (
    select span_no, story, call_id, started_at, ended_at, own, row_id, is_logged
    from executions
    join call_rows on span_no = call_no
    join (select row_id, story from story_rows) using (row_id)
    where (story, tool, key_of(match_values)) in (select (story, tool, key) from their_operations)
        or span_no in (from their_makers)
        or span_no in (select call_no from stray_lines where original_no in (from their_makers))
),
their_steps as (
    select step
    from checkpoint_rows
    join (select row_id, story from story_rows) using (row_id)
    where (story, tool, key) in (select (story, tool, key) from their_operations)
        or coalesce(original_no, span_no) in (select span_no from their_calls)
),
their_spans (key) as (
    select own from their_calls where not is_logged
    union
    select 'span ' || trace_id || ' ' || span_id
    from mapped_spans
    join their_spans on key = 'span ' || trace_id || ' ' || parent_id
    where message_id is null
),
their_values as (
    select story, value
    from (select story, is_theirs, unnest(flatten([each.match_values for each in matched])) as value from shared_effects)
    group by story, value
    having bool_and(is_theirs)
),
asked as (
    select distinct message_id, trim(value) as value
    from (
        select
            (place.part_no::bigint << 32) + place.line as row_id,
            unnest(flatten([each.match_values for each in expected])) as value,
        from records
    )
    join story_rows using (row_id)
    where (story, match_values([value])[1]) in (select (story, match_values([value])[1]) from their_values)
),
whole_rows as (
    from story_rows semi join (from their_stories where not is_shared) using (story)
),
dropped as (
    select unnest(list_concat([node], aliases)) as key from whole_rows
    union select unnest([key for key in keys if starts_with(key, 'message ') or starts_with(key, 'request ')]) from whole_rows
    -- Its record may be in an export that is still to come.
    union
    select 'effect ' || logged_calls.source || ' ' || returned_id
    from logged_calls
    join call_rows using (span_no)
    semi join whole_rows using (row_id)
    union select node from shared_effects where is_theirs
    union
    select key
    from (select unnest(aliases) as key, node from stored_rows)
    left join (select node, is_theirs from shared_effects) using (node)
    group by key
    having bool_and(is_theirs is true)
    union from their_spans
    union select own from their_calls
    union select own from checkpoint_rows semi join their_steps using (step)
    union
    select line.own
    from their_calls as call
    join story_rows as line using (story, call_id)
    where line.moment between call.started_at and coalesce(call.ended_at, call.started_at)
    -- A name that is not searched for must still leave the lists that it shares with others.
    union
    select 'listed ' || node
    from story_rows
    semi join (from owned_effects where is_concerned and not is_theirs) using (story)
    where not (select is_searched from wanted_name)
    union select 'shared ' || message_id from asked
    union select 'asked ' || message_id || ' ' || value from asked
),
staying as (
    select node, is_namesakes
    from story_rows
    semi join mentions using (row_id)
    join their_stories using (story)
    where is_shared
)
select 'dropped' as meaning, key from dropped
union select if(is_namesakes, 'spared', 'masked'), node from staying;
