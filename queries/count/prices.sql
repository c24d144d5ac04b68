-- One row is one call without an effect, and what its effect would have been worth. An argument is taken for the amount
-- only if it equals the effect's amount, in major or minor units, in every pair that was compared. Likewise for
-- the currency.
-- Empty unless any: from logged_calls anti join links using (call_no)
create table prices as
with pairs as (
    select logged_calls.tool, arguments, amount, currency
    from links
    join logged_calls using (call_no)
    join target_records using (effect_no)
    where amount is not null and arguments is not null and method <> 'time'
    qualify row_number() over (partition by logged_calls.tool, currency order by effect_no desc) <= 500
),
fields as (
    select
        tool, currency, amount, unnest(json_keys(arguments)) as name,
        unnest(arguments->>'$.*') as text,
    from pairs
),
agreeing as (
    select tool, currency, name, per_unit
    from (select *, try_cast(text as decimal(30, 9)) as value from fields)
    cross join (values (1), (100), (1000)) as units(per_unit)
    where value is not null
    group by tool, currency, name, per_unit
    having count(distinct amount) >= 3 and bool_and(value = amount * per_unit)
    qualify row_number() over (partition by tool, currency order by name, per_unit) = 1
),
currencies as (
    select tool, count(distinct coalesce(currency, '')) as count_currencies from pairs group by tool
),
naming as (
    select tool, list(name) as names
    from (select tool, name from fields group by tool, name having bool_and(upper(text) = currency))
    group by tool
)
select
    call_no,
    currency,
    try(try_cast(list_extract(arguments->>'$.*', list_position(json_keys(arguments), name)) as decimal(30, 6))
        * case per_unit when 1 then 1.000 when 100 then 0.010 else 0.001 end)::decimal(38, 9) as amount,
from logged_calls
anti join links using (call_no)
join agreeing using (tool)
join currencies using (tool)
left join naming using (tool)
where coalesce(list_bool_and([
    upper(field[2]) = currency for field in list_zip(json_keys(arguments), arguments->>'$.*')
    if regexp_matches(field[1], '(?i)^currency(_?code)?$') or list_contains(names, field[1])
]), count_currencies = 1);
