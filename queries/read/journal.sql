-- Fits a journal into `spans`. A call that a trace shows too goes inside that tool span, which makes the two one call.
-- Any other stands where its span would have been.
create macro is_journalled(place) as place.part_no in (select part_no from parts where format = 'journal');

-- Only if any: from parts where format = 'journal'
create view journal_calls as from spans where is_journalled(place) and kind = 'tool';

-- Call logs and checkpoints are later held against the traces and the journal alike.
-- Only if any: from parts where format = 'journal'
create view traced_spans as
from spans
where place.part_no in (select part_no from parts where format not in ('journal', 'langgraph'))
    and not is_logged and kind <> 'trace';

-- One row is one call of the journal, and the tool span that shows it.
-- Only if any: from parts where format = 'journal'
create table twins as
select call.span_no as call_no, twin.span_no as twin_no
from journal_calls as call
join traced_spans as twin on twin.span_no = call.parent_no and twin.kind = 'tool' and twin.name = call.name;

-- Not every tracer makes its tool span the current one. These are left, with what else the two sides may share.
-- Only if any: from parts where format = 'journal'
create table singles as
select
    span_no, name as tool, started_at, ended_at, trace_no, trace_message_id as message_id,
    is_journalled(place) as is_call, pid,
    key_of(match_values(match_values_of(name, if_json(arguments)))) as key,
    -- Where its own trace has tool spans, a call is one of those or none.
    is_journalled(place) and trace_no in (select trace_no from traced_spans where kind = 'tool') as is_in_trace,
from (from journal_calls union all from traced_spans)
left join (select trace_no, min(message_id) as trace_message_id from spans group by trace_no) using (trace_no)
left join (select resource_no, pid from resources) using (resource_no)
where kind = 'tool' and name in (select tool from tools)
    and span_no not in (select unnest([call_no, twin_no]) from twins);

-- Each tool span takes one call that began inside it, by the surest tie first.
-- Only if any: from parts where format = 'journal'
create macro twins_by(tie) as table
with free as (
    select
        * exclude (key),
        case
            when tie = 'trace and values' then trace_no || key
            when tie = 'trace' then trace_no::varchar
            when is_in_trace or (tie in ('values, finished', 'start') and is_call and ended_at is null) then null
            when tie = 'message' then message_id
            when tie = 'start' then case when is_call or key is null then '' end
            else key
        end as key,
    from singles
    where span_no not in (select unnest([call_no, twin_no]) from twins)
),
slots as (
    select
        span_no as slot_no, tool, key, 1 as preference,
        started_at - interval 1 millisecond as opens_at,  -- some formats round their times
        least(
            coalesce(ended_at + interval 1 millisecond, started_at + exit_after_run()),
            case when tie = 'start' then started_at + 4 * clock_jitter() end
        ) as closes_at,
    from free
    where not is_call
),
starts as (
    select span_no as effect_no, tool, key, started_at as shifted_at from free where is_call
)
select effect_no, slot_no from paired(slots, starts);

-- Only if any: from parts where format = 'journal'
insert into twins from twins_by('trace and values');

-- Only if any: from parts where format = 'journal'
insert into twins from twins_by('trace');

-- Only if any: from parts where format = 'journal'
insert into twins from twins_by('values, finished');

-- Only if any: from parts where format = 'journal'
insert into twins from twins_by('values');

-- Only if any: from parts where format = 'journal'
insert into twins from twins_by('message');

-- A span that shows no values is left to the call that began with it, unless one with other values began then too.
-- Only if any: from parts where format = 'journal'
insert into twins
with lone as (
    from singles
    where is_call
    window near as (
        partition by tool order by started_at
        range between 4 * clock_jitter() preceding and 4 * clock_jitter() following
    )
    qualify (min(key) over near <> max(key) over near) is not true
)
select effect_no, slot_no
from twins_by('start')
join lone on lone.span_no = effect_no
join singles as twin on twin.span_no = slot_no
where (lone.pid = twin.pid) is not false;

-- One row is one call that began after its run had ended. A pool or a consumer that is started inside a run keeps
-- its message for life, so the call may be of any later one.
create table outliving_spans (span_no ubigint);

-- Only if any: from parts where format = 'journal'
insert into outliving_spans
select coalesce(twin_no, call.span_no)
from journal_calls as call
join spans as run on run.span_no = call.parent_no and run.kind = 'consumer' and is_journalled(run.place)
left join twins on call_no = call.span_no
where call.started_at > run.ended_at;

-- So may one whose run the journal could only guess, among those of several generators.
-- Only if any: from parts where format = 'journal'
insert into outliving_spans
select coalesce(twin_no, guessed_no)
from (
    select digest(trace_id, span_id) as guessed_no from mapped_spans
    where is_journalled(place) and attribute_of(attributes, 'is_run_guessed') is not null
)
left join twins on call_no = guessed_no;

-- One row is one tool span, and the message that the journal names for it. One trace may hold the work on several.
create table twin_messages (span_no ubigint, journalled_id varchar);

-- Only if any: from parts where format = 'journal'
insert into twin_messages
select twin_no, min(message_id) from twins join spans on span_no = call_no group by twin_no;

-- A span may hide a failure that the journal saw. Of several tries inside one span, the last says how it went.
-- Only if any: from parts where format = 'journal'
update spans
set error = coalesce(spans.error, last.error),
    arguments = coalesce(nullif(spans.arguments, '{}'), last.arguments),
    result = coalesce(spans.result, last.result)
from (
    select twin_no, error, arguments, result
    from twins
    join spans on span_no = call_no
    qualify row_number() over (partition by twin_no order by started_at desc, span_no) = 1
) as last
where span_no = twin_no;

-- The journal may know a message of the queue that the trace does not name.
-- Only if any: from parts where format = 'journal'
update spans
set message_id = named.message_id
from (
    select twin_no, min(message_id) as message_id
    from twins
    join spans on span_no = call_no
    where message_id in (select message_id from records where role in ('messages', 'tasks'))
    group by twin_no
) as named
where span_no = twin_no and trace_no not in (
    select trace_no from spans where message_id is not null and not is_journalled(place)
);

-- The other calls of a run follow those that were found in a trace.
-- Only if any: from parts where format = 'journal'
update spans
set trace_no = found.trace_no, trace_id = found.trace_id
from (
    select distinct on (call.trace_no) call.trace_no as own_trace_no, twin.trace_no, twin.trace_id
    from twins
    join spans as call on call.span_no = call_no
    join spans as twin on twin.span_no = twin_no
    where call.trace_no <> twin.trace_no
    order by call.trace_no, twin.started_at, twin_no
) as found
where spans.trace_no = own_trace_no and is_journalled(place) and kind = 'tool';

-- Inside its span, a call adds nothing more. It stays, so that the journal is seen to cover that time.
-- Only if any: from parts where format = 'journal'
update spans
set parent_no = twin_no, trace_no = twin.trace_no, started_at = twin.started_at, ended_at = twin.ended_at,
    resource_no = twin.resource_no, message_id = null, error = null, result = null
from twins
join spans as twin on twin.span_no = twin_no
where spans.span_no = call_no;

-- Beside traces, the journal's line for a run is kept only where it is all that is left of that run.
-- Only if any: from parts where format = 'journal'
delete from spans
where is_journalled(place) and kind = 'consumer' and exists (from traced_spans)
    and trace_no not in (select trace_no from journal_calls except select trace_no from traced_spans);

-- Spans are one run only in one process, so the journal describes the process as the trace does.
-- Only if any: from parts where format = 'journal'
update spans
set resource_no = alike.resource_no
from (
    select distinct on (call.span_no) call.span_no, traced.resource_no
    from (from journal_calls anti join twins on call_no = span_no) as call
    join (
        select trace_no, resource_no, min(started_at) as started_at
        from traced_spans
        where kind in ('consumer', 'model', 'tool')
        group by all
    ) as traced using (trace_no)
    join resources as ours on ours.resource_no = call.resource_no
    left join resources as theirs on theirs.resource_no = traced.resource_no
    where traced.started_at <= call.started_at
        and (ours.instance_id = theirs.instance_id and ours.pid = theirs.pid and ours.host = theirs.host) is not false
    order by call.span_no, traced.started_at desc, traced.resource_no
) as alike
where spans.span_no = alike.span_no;

-- The journal is no further instrumentation, whose calls would be copies: it takes the name of the tool's usual one.
-- It has judged a result before leaving most of it out, so what the result lacks shows no failure.
-- Only if any: from parts where format = 'journal'
update spans
set scope = if(list_contains(scopes, spans.scope), spans.scope, scopes[1]), has_status = result is not null
from (
    select name, list(scope order by count_spans desc, scope) as scopes
    from (select name, scope, count(*) as count_spans from traced_spans where kind = 'tool' group by all)
    group by name
) as usual
where is_journalled(place) and spans.name = usual.name;

-- Nor is it a further source of runs, of which each task would have one beside its traced run.
-- Only if any: from parts where format = 'journal'
update spans
set source = coalesce(
    (select min(source) from traced_spans where traced_spans.trace_no = spans.trace_no),
    (select source from traced_spans group by source order by count(*) desc, source limit 1),
    source
)
where is_journalled(place);
