-- Words that the steps share. Times are UTC timestamps without a zone until they are published.

create macro seconds_between(earlier, later) as (epoch_us(later) - epoch_us(earlier)) / 1e6;
create macro as_interval(seconds) as to_microseconds((seconds * 1e6)::bigint);
create macro is_in_period(moment) as moment >= period_start() and moment < period_end();
create macro with_zone(moment) as make_timestamptz(epoch_us(moment));
create macro day_of(moment) as
    (case when period_zone() = 'UTC' then moment else timezone(period_zone(), with_zone(moment)) end)::date;
-- How far two clocks that are both kept in time may still differ.
create macro worker_drift() as 5 * exit_after_run();
create macro has_call_log() as has_role('traces') or has_role('calls');
create macro has_queue() as has_role('messages') or has_role('tasks');

-- A number that stands for some texts. DuckDB's own `hash` is sound only for numbers and times: it is the same for
-- ORD-00-2026-02 and ORD-07-2026-09, and for many others that differ in two characters.
create macro digest
    (a) as hash(md5_number(a::varchar)),
    (a, b) as hash(md5_number(concat(a, chr(31), b))),
    (a, b, c) as hash(md5_number(concat(a, chr(31), b, chr(31), c)));

-- Numbers that sort as a place does, and as a time and then a hash do. Aggregates compare them faster than structs.
create macro order_of(place) as
    (place.part_no::hugeint << 80) + (coalesce(place.line, 0)::hugeint << 32) + coalesce(place.item, 0);
create macro place_of(number) as {
    'part_no': (number >> 80)::integer,
    'line': nullif((number >> 32) & ((1::hugeint << 48) - 1), 0)::bigint,
    'item': nullif(number & 4294967295, 0)::integer
};
create macro then_by(moment, number) as (coalesce(epoch_us(moment), 1::bigint << 61)::hugeint << 64) + number;

-- Fields

create macro member_of(document, pointer) as try(json_extract_string(document, pointer));

-- Without the cast, a constant null would give a text and not a list.
create macro elements_of(document) as case
    when starts_with(ltrim(document), '[') then try(json_extract_string(document, '$[*]'))::varchar[]
    when document is not null then [document]
end;

create macro filled_members(prefix, object) as [
    {'name': prefix || member[1], 'text': member[2]}
    for member in list_zip(json_keys(object), object->>'$.*') if trim(member[2]) <> ''
];

create macro only_value(texts) as case when len(texts) = 1 then texts[1] end;

create macro idempotency_keys_in(arguments) as json_extract_string(
    case when contains(arguments, 'idempotency') then arguments end, ['idempotency_key', 'idempotencyKey']
);

-- Match values

-- Missing and redacted values, and ids that a spreadsheet has rounded, must never compare as equal.
create macro is_placeholder(text) as regexp_matches(
    text,
    '(?i)^(|\*{3,}|[<\[]?(redacted|filtered|hidden|masked)[>\]]|_*redacted_*|<not \w+>|\[scrubbed.*\]|'
    || '[<\[]([a-z]+[_-])*(redacted|secret|pii|e?mail|phone|person|name|address|card|iban|ssn)([_-][a-z]+)*[>\]]|'
    || '\d([.,]\d+)?e\+(1[1-9]|[2-9]\d))$'
) or text in ('NULL', 'null', 'None', 'NaN', 'nan', 'NaT', '<NA>', '#N/A', 'N/A', 'undefined', '\N');

create macro match_value(text) as case
    when is_placeholder(text) then null
    when regexp_matches(text, '^-?(0|[1-9]\d*)(\.\d*0|,\d\d?)$') then rtrim(rtrim(replace(text, ',', '.'), '0'), '.')
    when regexp_matches(text, '^[\[{]') then coalesce(try(json_normalize(text)), text)
    else nfc_normalize(text)
end;

-- A macro repeats its argument wherever it names it; a list's element is worked out once.
-- Most values are ids or addresses, which one test shows to need no reading.
create macro match_values(texts) as [
    case
        when regexp_full_match(text, '[A-Za-z][ -~]*[\d @-][ -~]*[!-~]|[1-9]\d*') then text
        else [match_value(trimmed) for trimmed in [trim(text, e' \t\r\n' || chr(160))]][1]
    end
    for text in texts
];

-- These may mean "no coupon" or "North America" beside an id, but they name no operation by themselves.
create macro blank_values() as ['-', 'n/a', 'NA', '(null)', '{}', '[]'];

create macro key_of(texts) as case
    when list_position(texts, null) is not null then null
    when list_contains(blank_values(), texts[1]) and list_has_all(blank_values(), texts) then null
    else to_json(texts)::varchar
end;

-- A row's values for all of its operations, with null for an empty cell. A callback or a narrower export lacks some.
create macro values_in(operations) as
    [nullif(text, '') for text in flatten([each.match_values for each in operations])];

-- The elements of a list are match values each, in any order.
create macro as_one_value(texts) as [
    case
        when len(elements) = 1 then elements[1]
        when len(elements) > 1 then [key_of(sorted) for sorted in [list_sort(match_values(elements))]][1]
    end
    for elements in [texts]
][1];

-- In a column, they stay as they are written, less the empty ones.
create macro as_one_column(texts) as [
    case when len(elements) = 1 then elements[1] when len(elements) > 1 then to_json(list_sort(elements))::varchar end
    for elements in [list_filter(texts, lambda text: trim(text) <> '')]
][1];

-- The key of those values that `expects` names, which are most often all of them.
create macro ask_of(key, texts, asked) as
    case when len(asked) = len(texts) then key else key_of(list_select(texts, asked)) end;

create macro attribute_of(attributes, wanted) as [pair.value for pair in attributes if pair.key = wanted][1];

-- A message's due time. A date in a far future stands for none.
create macro due_of(role, second_at) as case when role = 'messages' and year(second_at) <= 2200 then second_at end;

-- OpenTelemetry joins a record's topic, partition and offset with points.
create macro kafka_id(message_id) as nullif(regexp_replace(message_id, '\.(\d+)\.(\d+)$', ':\1:\2'), message_id);

-- Workers

-- Queues join a host and a pid with all sorts of marks.
create macro worker_name(text) as nullif(trim(regexp_replace(lower(text), '[[:punct:]\s]+', ':', 'g'), ':'), '');

-- What a queue may call a process, the most telling first.
create macro worker_names(host, pid, instance_id) as [
    name for name in [
        worker_name(instance_id), worker_name(host || ':' || pid), worker_name(pid || ':' || host), worker_name(host)
    ] if name is not null
];

-- What a run and a delivery both know: up to two texts, of a kind that `priority` gives.
create macro handle_no(priority, handle) as hash(priority, digest(handle[1], handle[2]));

-- A logged time in whole seconds may be any moment of that second.
create macro at_latest(moment, is_logged) as
    moment + to_seconds((is_logged is true and epoch_us(moment) % 1000000 = 0)::integer);

-- The latest delivery that work begun at `moment` may follow.
create macro delivered_by(moment, is_logged) as
    greatest(moment + clock_jitter(), at_latest(moment, is_logged) - interval 1 microsecond);

-- What begins before its run's first response was not asked for in that run.
create macro is_opening(started_at, first_response_at) as started_at < coalesce(first_response_at, 'infinity');

-- Whether `count_misses` in a row are too many for chance, among `count_all` that miss at `rate`.
create macro is_beyond_chance(count_misses, rate, count_all) as
    count_misses >= 3 and pow(coalesce(rate, 0), count_misses) * count_all < 0.02;

-- Gives each slot (slot_no, tool, key, opens_at, closes_at, preference) at most one of the effects
-- (effect_no, tool, key, shifted_at) that it holds. Overlapping slots of a key form an island, in which slots
-- and effects are paired in order of time, so that the work is a sort however often a key repeats.
create macro paired(slots, loose_effects) as table
with edges as (
    select
        *,
        opens_at > max(closes_at) over (
            partition by tool, key order by opens_at, slot_no rows between unbounded preceding and 1 preceding
        ) is not false as is_first,
    from query_table(slots)
    where key is not null
),
slots_on_islands as (
    select
        *,
        max(case when is_first then opens_at end) over (partition by tool, key order by opens_at, slot_no) as island_at,
    from edges
),
islands as (
    select tool, key, island_at, max(closes_at) as closes_at from slots_on_islands group by tool, key, island_at
),
effects_on_islands as (
    select
        loose.*,
        islands.island_at,
        row_number() over (partition by loose.tool, loose.key, islands.island_at order by shifted_at, effect_no)
            as rank,
        count(*) over (partition by loose.tool, loose.key, islands.island_at) as count_effects,
    from query_table(loose_effects) as loose
    asof join islands on loose.tool = islands.tool and loose.key = islands.key and loose.shifted_at >= islands.island_at
    where loose.shifted_at <= islands.closes_at
),
chosen_slots as (
    select slot.*
    from slots_on_islands as slot
    join effects_on_islands as effect using (tool, key, island_at)
    where effect.rank = 1
    qualify row_number() over (
        partition by tool, key, island_at order by preference, opens_at desc, slot_no
    ) <= count_effects
),
ranked_slots as (
    select *, row_number() over (partition by tool, key, island_at order by opens_at, slot_no) as rank from chosen_slots
)
select effect_no, slot_no, tool
from ranked_slots
join effects_on_islands using (tool, key, island_at, rank)
where shifted_at between opens_at and closes_at
-- Tools that share a source may both claim an effect. The one that names more of it knows better.
qualify row_number() over (partition by effect_no order by preference, strlen(key) desc, opens_at desc, slot_no) = 1;
