-- One row is one stored row of a source other than traces, with its values read.
-- A `problem` sets the row aside; a `flaw` is an optional value that could not be read.
create macro read_records(written_rows) as table
with timed as (
    select
        * replace (if(lower(error) in ('false', 'f', 'no', 'none', '0', '0.0', '{}', '[]'), null, error) as error),
        -- The end of a crashed attempt is when somebody noticed.
        coalesce(if(has_crashed, null, ack_time), due_time, end_time, reversed_time) as second_time,
        plain_time(time) as plain_at,
        plain_time(second_time) as second_plain_at,
    from query_table(written_rows)
),
split as (
    select
        *,
        time_parts(case when plain_at is null then time end) as parts,
        time_parts(case when second_plain_at is null then second_time end) as second_parts,
    from timed
),
clocked as (
    select *, wall_clock(parts) as clock, wall_clock(second_parts) as second_clock from split
),
read as (
    select
        *,
        coalesce(plain_at, read_time(time, parts, clock, zone)) as happened_at,
        coalesce(second_plain_at, read_time(second_time, second_parts, second_clock, zone)) as second_at,
        plain_amount(amount, decimal_mark) as exact_amount,
        -- An epoch is the time of a refund, which is never for more than was paid.
        regexp_full_match(reversed, '1\d{9}(\d{3}){0,3}(\.\d+)?') and not is_refund_amount
            and (try_cast(reversed as double) <= abs(exact_amount)) is not true as is_reversal_time,
        case when not is_reversal_time then plain_amount(reversed, decimal_mark) end as reversed_amount,
        case
            when lower(reversed) in ('false', 'f', 'no', 'n') then false
            when lower(reversed) in ('true', 't', 'yes', 'y', 'refunded') then true
            -- Of a refund, these would say the opposite.
            when is_own_status and regexp_full_match(reversed, '(?i)reversed|void(ed)?|cancell?ed') then true
            when is_own_status and regexp_full_match(
                reversed, '(?i)ok|paid|succe(ss|eded)|captured|settled|completed?|confirmed|booked|active'
            ) then false
            when is_reversal_time or regexp_matches(reversed, '^\d{4}-\d\d?-') then true
        end as is_reversed,
        case
            when regexp_matches(lower(kind), '^(start(ed)?|up|boot|spawn(ed)?|restart(ed)?)$') then 'start'
            when regexp_matches(
                lower(kind), '^(exit(ed)?|stop(ped)?|kill(ed)?|oomkilled|crash(ed)?|died?|terminated)$'
            ) then 'exit'
            when regexp_matches(lower(kind), '^(deploy(ed|ment)?|release|rollout)$') then 'deploy'
            when regexp_matches(lower(kind), '^scal(e|ed|ing)([ _-]?(up|down|out|in))?$') then 'scale'
        end as event_kind,
        case
            when regexp_matches(lower(status), '^(ok|success(ful)?|succeeded|done|completed?|true|2\d\d)$') then 'ok'
            when regexp_matches(lower(status), '(^|[^a-z])err|err($|[^a-z]|no|or)|fail|time.?out|timed|cancel')
                or regexp_matches(lower(status), 'abort|exception|interrupt')
                or regexp_full_match(lower(status), 'false|[45]\d\d|declined') then 'failed'
            when regexp_full_match(
                lower(status), 'open|pending|running|in.?progress|calling|((tool|call)[_.])*(start(ed|ing)?|begin)'
            ) then 'open'
        end as call_status,
    from clocked
),
judged as (
    select
        * replace (coalesce(problem, case
            when excluded is not null then null
            when time is null then 'no time'
            when happened_at is null or year(happened_at) not between 1990 and 2200
                then unread_time(time, date_order)
            when role in ('messages', 'tasks') and message_id is null then 'no message_id'
            when role = 'effects' and effect_id is null then 'no effect_id'
            when role = 'calls' and tool is null then 'no tool'
            when role = 'events' and kind is null then 'no kind'
        end) as problem),
        case
            when second_time is not null and second_at is null then unread_time(second_time, date_order)
            when amount is not null and exact_amount is null then unread_amount(amount, 'write it as in 1234.50')
            when reversed is not null and reversed_amount is null and is_reversed is null
                then unread_amount(reversed, 'reversed should be an amount, true or false')
            when status is not null and call_status is null
                then format('the status "{}" is not ok, error or open', left(status, 40))
        end as flaw,
    from read
)
select
    * exclude (
        zone, date_order, decimal_mark, record, time, ack_time, due_time, end_time, reversed_time, second_time, parts,
        second_parts, clock, second_clock, plain_at, second_plain_at, amount, is_reversal_time, is_own_status, excluded,
        neighbours, cancelled, crashed, has_crashed
    ),
    case when problem is not null then record end as unread_text,
    coalesce(excluded, case when kind is not null and event_kind is null then 'not a start, exit, deploy or scale' end)
        as excluded,
    (time is not null and happened_at is null) or flaw is not null or regexp_matches(
        concat_ws(
            '|', message_id, request_id, effect_id, call_id, run_id, turn, worker, attempt, customer, currency,
            idempotency_key, traceparent, host, pid, instance_id, exit_code, signal, error
        ),
        '(^|\|)(' || null_words() || '|-?\d+\.0|[\d.,]+[eE]\+\d+)(\||$)'
    ) as needs_respelling,
    case when clock is not null then earlier_reading(happened_at, parts, clock, zone) end as earlier_at,
    case when second_clock is not null then earlier_reading(second_at, second_parts, second_clock, zone) end
        as second_earlier_at,
    -- A time in whole seconds, minutes or days is an interval.
    case
        when parts.day <> '' and parts.clock = '' then 86400
        when parts.day <> '' and strlen(parts.clock) <= 5 then 60
        when epoch_us(happened_at) % 1000000 = 0 then 1
        else 0.001
    end::double as resolution_seconds,
from judged;

create table records as from read_records(mapped_records);

-- A source with rarer spellings is read again.
create table respelt_sources as select distinct source from records where needs_respelling;

-- Only if any: from respelt_sources
delete from records where source in (from respelt_sources);

-- Only if any: from respelt_sources
insert into records by name
with written as (from mapped_records where source in (from respelt_sources)),
common as (from respelt(written))
from read_records(common) where is_picked(place);

-- A refund is an effect only in a source without payments. Beside them, it reverses one.
-- Only if any: from records where reverses is not null
update records
set excluded = case
    when source in (
        select source from records where role = 'effects' and reverses is null and problem is null and excluded is null
    ) then 'reversal'
end
where reverses is not null and coalesce(excluded, 'reversal') = 'reversal';

-- Rises from one export of a table to the next. Fetched rows share a part, and are each of their own moment.
create macro export_no(row_place, reading) as
    if(reading in (select reading_no from parts where is_fetched), order_of(row_place), reading);

-- A job that waited in one export has its start in a later one.
-- Only if any: from records where problem = 'no time' and role = 'tasks'
update records
set problem = null, unread_text = null, excluded = 'not yet started'
from (
    select source, message_id, max(export_no(place, reading_no)) as seen_no
    from records
    where role = 'tasks' and problem is null and happened_at is not null
    group by source, message_id
) as dated
where problem = 'no time' and records.source = dated.source and records.message_id = dated.message_id
    and export_no(place, records.reading_no) < seen_no;

-- The line that ends a call need not repeat the field that `where` found on its start.
-- Only if any: from records where role = 'calls' and excluded = 'filtered'
update records
set excluded = null
where role = 'calls' and excluded = 'filtered' and lacked_field is not null and call_status is distinct from 'open'
    and happened_at is not null
    and digest(source || tool, call_id, if(strlen(call_id) > 10, '', run_id)) in (
        select digest(source || tool, call_id, if(strlen(call_id) > 10, '', run_id))
        from records
        where call_status = 'open' and excluded is null
            and (strlen(call_id) > 10 or call_id is not null and run_id is not null)
    );
