-- What spreadsheets, pandas and people make of a row.

-- Databases, pandas and spreadsheets each have a word for an empty cell.
create macro null_words() as 'NULL|null|\(null\)|\\N|None|NaN|nan|NaT|<NA>|NA|#?N/A|n/a|undefined|-';

-- pandas writes a column of whole numbers that has a gap as floats. A longer one has been rounded.
create macro plain_id(text) as
    case when suffix(text, '.0') then regexp_replace(text, '^(-?\d{1,16})\.0$', '\1') else text end;

-- Names such as CST, PST, IST and BST stand for several zones, and are left out.
create macro zone_offset(name) as map {
    'wet': '+00', 'west': '+01', 'cet': '+01', 'cest': '+02', 'mez': '+01', 'mesz': '+02', 'eet': '+02', 'eest': '+03',
    'msk': '+03', 'sgt': '+08', 'hkt': '+08', 'jst': '+09', 'kst': '+09', 'aest': '+10', 'aedt': '+11', 'nzst': '+12',
    'nzdt': '+13', 'edt': '-04', 'est': '-05', 'mdt': '-06', 'mst': '-07', 'pdt': '-07'
}[name];

create macro id_columns() as '_id$|^(pid|attempt|turn|customer|worker|exit_code|signal)$';
create macro other_columns() as '_time$|^(amount|currency|reversed|status|error|host|traceparent|idempotency_key)$';

-- Rows of mapped_records with empty cells null, ids whole, times in ISO 8601 and amounts as in 1234.5.
-- What reads two ways follows the source's setting, or else the other values of its file, or else of its source.
create macro respelt(written_rows) as table
with filled as (
    select
        columns(lambda name: not regexp_matches(name, id_columns() || '|' || other_columns())),
        case when not regexp_full_match(columns(id_columns()), null_words()) then plain_id(columns(id_columns())) end,
        case when not regexp_full_match(columns(other_columns()), null_words()) then columns(other_columns()) end,
    from query_table(written_rows)
),
whole as materialized (
    select
        *,
        coalesce(ack_time, due_time, end_time, reversed_time) as second_time,
        -- Spreadsheets and floats round a long number, and different ids then look alike.
        nullif(regexp_extract(
            concat_ws(' ', effect_id, message_id, request_id), '(?:^| )(\d([.,]\d+)?[eE]\+\d\d|\d{17,}\.0)( |$)', 1
        ), '') as rounded_id,
    from filled
),
texts as (
    select distinct
        source, reading_no, date_order, decimal_mark,
        unnest([time, second_time, reversed, amount, reversed]) as text,
        unnest([true, true, true, false, false]) as is_time,
    from whole
),
split_times as (
    select
        *,
        regexp_extract(
            -- Oracle and some languages write a clock with points.
            regexp_replace(
                regexp_replace(lower(text), '[\s\x{a0}\x{202f}]+', ' ', 'g'),
                '^([^:]*\d \d\d?)\.(\d\d)\.(\d\d)\b', '\1:\2:\3'
            ),
            '^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(.*?)(?:,? at |,? |t|:| [-@] )'
            || '(\d\d?):(\d\d)(:\d\d(?:[.,]\d+)?)?(?: ?([ap])\.?m\.?| uhr)? ?'
            || '(z|utc?|[a-z]{3,4}|(?:utc|gmt)?([+-])(\d\d?):?(\d\d)?(?: [a-z]+| ?[(\[].*)?)?( \d{4})?(?: utc)?$',
            ['day', 'hour', 'minute', 'second', 'half', 'zone', 'sign', 'hours', 'minutes', 'year']
        ) as found,
        case
            when found['hour'] = ''
                then regexp_replace(lower(text), '^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? | utc$', '', 'g')
            else found['day'] || found['year']
        end as day,
    from texts
    where is_time and text is not null
),
days as (
    select
        *,
        [try_cast(digits as integer) for digits in regexp_extract_all(day, '\d+')] as numbers,
        list_position(
            ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'],
            regexp_extract(day, '^(?:\d+(?:st|nd|rd|th)?[ ./-]*)?([a-z]{3})[a-z]*(?:[ ,./-]*\d+(?:st|nd|rd|th)?)+$', 1)
        ) as named_month,
        regexp_matches(day, '^\d\d?(/\d\d?/|-\d\d?-|\. ?\d\d?\. ?)(\d\d|\d{4})\.?$') as is_year_last,
        case
            when is_year_last and numbers[1] between 13 and 31 then 'dmy'
            when is_year_last and numbers[2] between 13 and 31 then 'mdy'
        end as own_order,
    from split_times
),
ordered_days as (
    select
        *,
        case
            when date_order <> '' then date_order
            when own_order is not null then own_order
            when count(own_order) over file > 0
                then case when min(own_order) over file = max(own_order) over file then min(own_order) over file end
            when min(own_order) over source = max(own_order) over source then min(own_order) over source
            when contains(day, '.') then 'dmy'
        end as day_order,
        case
            when regexp_matches(day, '^\d{4}[ ./-]+\d\d?[ ./-]+\d\d?\.?$') then numbers
            when named_month is not null and len(numbers) = 2 then case
                when numbers[1] > 31 then [numbers[1], named_month, numbers[2]]
                else [numbers[2], named_month, numbers[1]]
            end
            when is_year_last and (day_order = 'dmy' or numbers[1] = numbers[2]) then list_reverse(numbers)
            when is_year_last and day_order = 'mdy' then [numbers[3], numbers[1], numbers[2]]
        end as ymd,
        -- A spreadsheet counts days from 1899-12-30.
        case when regexp_matches(text, '^[3-7]\d{4}([.,]\d+)?$') then replace(text, ',', '.')::double end as serial,
    from days
    window file as (partition by reading_no), source as (partition by source)
),
rewritten_times as (
    select
        reading_no, text,
        case
            when serial = floor(serial) then (date '1899-12-30' + serial::integer)::varchar
            when serial is not null then (timestamp '1899-12-30' + to_milliseconds(
                round(serial * 86400, if(strlen(text) > 14, 3, 0)) * 1000
            ))::varchar
            when regexp_matches(text, '^1\d{9}(\d{3})?,\d+$') then replace(text, ',', '.')
            when regexp_matches(text, '^1[.,]\d{9,}[eE]\+?(0?9|1[258])$')
                then replace(text, ',', '.')::decimal(38, 6)::varchar
            when regexp_matches(text, '^20\d{6}[T ]?\d{6}([.,]\d+)?(Z|[+-][\d:]+| UTC)?$')
                then regexp_replace(text, '^(....)(..)(..)[T ]?(..)(..)', '\1-\2-\3 \4:\5:')
            when found.half = '' or try_cast(found.hour as integer) between 1 and 12
                then (ymd[1] + if(ymd[1] < 100, 2000, 0)) || '-' || ymd[2] || '-' || ymd[3] || case
                    when found.hour = '' then ''
                    else ' ' || case found.half
                        when '' then found.hour::integer
                        else found.hour::integer % 12 + if(found.half = 'p', 12, 0)
                    end || ':' || found.minute || found.second || case
                        when found.sign <> '' then found.sign || lpad(found.hours, 2, '0') || found.minutes
                        when found.zone in ('z', 'ut', 'utc', 'gmt') then 'Z'
                        when found.zone <> '' then zone_offset(found.zone)
                        else ''
                    end
                end
        end as common,
    from ordered_days
),
times as (from rewritten_times where not contains(common, '-') or wall_clock(time_parts(common)) is not null),
marked_amounts as (
    select
        *,
        bare_amount(text) as bare,
        case
            when reads_two_ways(bare) or read_amount(bare) is null then null
            when regexp_matches(bare, ',\d+$') and not regexp_matches(bare, ',.*,') then ','
            when regexp_matches(bare, '\..*\.') then ','
            when regexp_matches(bare, '[.,]') then '.'
        end as own_mark,
        case when read_amount(bare) is not null or reads_two_ways(bare) then currency_in(text) end as own_currency,
    from texts
    where not is_time and text is not null
),
amounts as (
    select
        reading_no, text,
        case
            when decimal_mark <> '' then decimal_mark
            when count(own_mark) over file > 0
                then case when min(own_mark) over file = max(own_mark) over file then min(own_mark) over file end
            when min(own_mark) over source = max(own_mark) over source then min(own_mark) over source
        end as mark,
        coalesce(
            by_mark(bare, mark),
            case when not regexp_matches(text, '^[+-]?\d*\.?\d+$') then read_amount(bare)::varchar end
        ) as common,
        -- One sign for all says nothing, but amounts under several must not be added.
        case when min(own_currency) over source <> max(own_currency) over source then own_currency end as signed_in,
    from marked_amounts
    window file as (partition by reading_no), source as (partition by source)
)
select
    whole.* exclude (second_time, rounded_id) replace (
        coalesce(problem, case
            when excluded is null then 'the id ' || rounded_id || ' has lost digits; export its column as text'
        end) as problem,
        coalesce(first.common, time) as time,
        coalesce(second.common, second_time) as ack_time,
        coalesce(paid.common, amount) as amount,
        coalesce(currency, paid.signed_in) as currency,
        coalesce(refunded.common, refund_time.common, reversed) as reversed,
        '' as decimal_mark,
        [
            struct_update(each, match_values := [
                case when trim(value) = amount then coalesce(paid.common, value) else value end
                for value in each.match_values
            ])
            for each in matched
        ] as matched
    ),
from whole
left join times as first on first.reading_no = whole.reading_no and first.text = time
left join times as second on second.reading_no = whole.reading_no and second.text = second_time
left join times as refund_time on refund_time.reading_no = whole.reading_no and refund_time.text = reversed
left join amounts as paid on paid.reading_no = whole.reading_no and paid.text = amount
left join amounts as refunded on refunded.reading_no = whole.reading_no and refunded.text = reversed;
