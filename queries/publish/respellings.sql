-- One row is one way in which the period's calls or requests spell match values that the other tables spell otherwise.
-- Empty unless any: from spellings union all by name from given_asks
create table respellings as
select distinct
    tool,  -- The tool's name
    shown(given_key) as given_values,  -- As a call or a request gave them
    shown(key) as match_values,  -- As the other tables have them, which is most often as the target does
from (
    select tool, given_key, key from given_calls where given_key <> key and is_in_period(started_at)
    union
    select tool, given_ask, key
    from given_asks
    join acts using (request_id, tool, ask)
    where key is not null and is_in_period(happened_at)
)
order by all;

-- A returned id may tie a list's element to a row that spells it otherwise.
-- Only if any: from call_elements anti join acts using (tool, key)
insert into respellings
select distinct tool, shown(given_key), shown(key)
from (
    select call_no, key as given_key, gist_of(key) as gist from call_elements anti join acts using (tool, key)
)
join (
    select call_no, tool, key, gist_of(key) as gist
    from acts
    semi join call_elements using (call_no)
    where effect_no is not null and is_in_period(happened_at)
) using (call_no, gist)
order by all;
