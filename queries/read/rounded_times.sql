-- Two exports of one log may round its times differently. A rounded row takes the times of its finer copy, so that
-- the later steps see the two as one.
-- Only if any: select 1 from parts join sources using (source) where role in ('tasks', 'calls')
--   group by source having min(reading_no) < max(reading_no)
update records
set happened_at = finer.happened_at, earlier_at = finer.earlier_at, resolution_seconds = finer.resolution_seconds,
    second_at = if(abs(seconds_between(records.second_at, finer.second_at)) < grain, finer.second_at, records.second_at)
from (
    with logged as not materialized (
        select *, rowid as row_no from records where role in ('tasks', 'calls') and problem is null and excluded is null
    ),
    -- The unit of a file's times, in seconds.
    grains as (
        select source, reading_no, min(if(epoch_us(happened_at) % 1000 = 0, resolution_seconds, 1e-6)) as grain
        from logged
        group by source, reading_no
    ),
    rounded as (
        from grains qualify grain <= 1 and grain > min(grain) over (partition by source)
    ),
    rows as (
        select
            source, reading_no, row_no, grain, happened_at, earlier_at, second_at, resolution_seconds,
            digest(to_json([message_id, worker, attempt, tool, call_id, run_id, turn, arguments, result])) as said_no,
        from logged
        join grains using (source, reading_no)
        semi join rounded using (source)
    ),
    finer_rows as (
        select rows.*, coarser.grain as coarser_grain
        from rows
        join (select distinct source, grain from rounded) as coarser
            on coarser.source = rows.source and coarser.grain > rows.grain
    ),
    covered as (
        select source, coarser_grain as grain, min(happened_at) as since, max(happened_at) as until
        from finer_rows
        group by all
    )
    select
        coarse.row_no, coarse.grain, fine.happened_at, fine.earlier_at, fine.second_at, fine.resolution_seconds,
        (seconds_between(fine.happened_at, coarse.happened_at) <= coarse.grain / 2) is true as is_copy,
    from (
        from rows
        semi join rounded using (reading_no)
        join covered using (source, grain)
        where happened_at between since - as_interval(grain) and until + as_interval(grain)
    ) as coarse
    asof left join finer_rows as fine
        on fine.source = coarse.source and fine.said_no = coarse.said_no and fine.coarser_grain = coarse.grain
            -- One export cuts the digits off, and another rounds them.
            and coarse.happened_at + as_interval(coarse.grain) > fine.happened_at
    -- Where only a few rows are alike, the files are two workers' own, and those rows are a race.
    qualify is_copy and avg(is_copy::integer) over (partition by coarse.reading_no) > 0.5
) as finer
where records.rowid = finer.row_no;
