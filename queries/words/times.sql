-- Times as machines write them. respelling.sql brings the rest into these forms.

create macro epoch_time(text) as make_timestamp(case
    when regexp_matches(text, '^\d{9,10}(\.\d+)?$') then text::decimal(18, 6) * 1000000::decimal(20, 0)
    when regexp_matches(text, '^\d{12,13}(\.\d+)?$') then text::decimal(18, 3) * 1000::decimal(20, 0)
    when regexp_matches(text, '^\d{15,16}(\.\d+)?$') then split_part(text, '.', 1)::bigint
    when regexp_matches(text, '^[1-8]?\d{18}(\.\d+)?$') then split_part(text, '.', 1)::bigint // 1000
end::bigint);

-- What machines write, which needs no taking apart.
create macro plain_time(text) as case
    when regexp_full_match(text, '\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|\+00:00)')
        then try_cast(text as timestamp)
    when regexp_full_match(text, '\d{10}') then make_timestamp(text::bigint * 1000000)
    when regexp_full_match(text, '\d{13}') then make_timestamp(text::bigint * 1000)
end;

create macro time_parts(text) as regexp_extract(
    text,
    '(?i)^(\d{4}[-/]\d\d?[-/]\d\d?)(?:[T ] ?(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?)'
    || ' ?(Z|UTC|GMT|(?:UTC|GMT)?([+-])(\d\d):?(\d\d)?(?: UTC)?)?)?$',
    ['day', 'clock', 'zone', 'sign', 'hours', 'minutes']
);

create macro wall_clock(parts) as
    try_cast(parts['day'] || ' ' || coalesce(nullif(replace(parts['clock'], ',', '.'), ''), '00:00') as timestamp);

-- In a repeated hour this is the later reading.
create macro read_time(text, parts, clock, zone) as case
    when parts['day'] = '' then epoch_time(text)
    when parts['sign'] <> '' then clock - to_minutes(
        (parts['sign'] || '1')::integer * (
            parts['hours']::integer * 60 + coalesce(try_cast(parts['minutes'] as integer), 0)
        )
    )
    when parts['zone'] <> '' or zone = 'UTC' then clock
    else make_timestamp(epoch_us(timezone(zone, clock)))
end;

-- The earlier reading of a time without a zone, where clocks went back and it has two.
create macro earlier_reading(moment, parts, clock, zone) as case
    when zone = 'UTC' or parts['day'] = '' or parts['zone'] <> '' then null
    when timezone(zone, with_zone(moment - interval 1 hour)) = clock then moment - interval 1 hour
    when timezone(zone, with_zone(moment - interval 30 minute)) = clock then moment - interval 30 minute
end;

create macro unread_time(text, date_order) as 'the time "' || left(text, 40) || '" cannot be read; ' || case
    when regexp_matches(text, ':\d\d\S* ([AP]M )?([A-Z]{1,3}ST|[A-Z]{1,2}DT|\w+/[\w/]+)$')
        then 'write its zone as an offset, or leave it out and set the source''s timezone'
    when not regexp_matches(text, '^(\D+ )?\d\d?[/.-] ?\d\d?[/.-] ?\d\d') then 'write it as ISO 8601 or as an epoch'
    when date_order <> '' then 'check date_order'
    else 'if the day comes first, add date_order = "dmy" to its source, or else "mdy"'
end;
