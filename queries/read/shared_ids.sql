-- One row is one use of a message id that seems to be given to another message too.
create table shared_ids (message_id varchar, source varchar, role varchar, sent_at timestamp, place_no hugeint);

-- Random ids do not collide.
create macro is_random(id) as
    regexp_matches(id, '(?i)[0-9a-f]{8}-[0-9a-f]{4}-|(^|[\W_])(\d+[a-z]|[a-z]+\d+[a-z])[a-z\d]{14}');

-- A name of several words that only holds one, as top-up-<customer> does, may come again. An evt_<random> does not.
create macro is_wholly_random(id) as is_random(id) and not regexp_matches(id, '(?i)^([a-z]*[g-z][a-z]*[\W_]){2}');

-- A dump and a log of deliveries can disagree only if both say what is expected.
-- Only if any: select 1 from records where role in ('messages', 'tasks')
--   and role in (select role from sources group by role having count(*) > 1)
--   group by role, message_id having min(source) <> max(source) union all
--   select 1 from records where role = 'tasks' and has_role('messages') and list_count(expected[1].match_values) > 0
insert into shared_ids
with uses as (
    select
        message_id, source, role,
        (strlen(message_id), message_id) as serial,
        min(happened_at) as sent_at,
        max(resolution_seconds) as resolution_seconds,
        min(request_id) as request_id,
        min(try_cast(attempt as integer)) as attempt,
        list_distinct(flatten(list([each.tool || key_of(match_values(each.match_values)) for each in expected])))
            as asks,
        min(order_of(place)) as place_no,
    from records
    where role in ('messages', 'tasks') and problem is null and excluded is null
        and not is_random(message_id)
    group by message_id, source, role
),
compared as (
    select
        message_id, one.source as source, other.source as other_source, one.role,
        abs(seconds_between(one.sent_at, other.sent_at)) as seconds,
        list_has_any(one.asks, other.asks) as do_ask_alike,
        case when do_ask_alike then list_min(list_intersect(one.asks, other.asks)) end as common_ask,
        (len(one.asks) > 0 and len(other.asks) > 0 and not do_ask_alike)
            or (one.role = other.role and one.request_id <> other.request_id) is true as do_differ,
        one.role = other.role and seconds > 1 + greatest(one.resolution_seconds, other.resolution_seconds) and (
            one.request_id = other.request_id
            or (do_ask_alike and seconds <= epoch(close_in_time()))
            or one.attempt <> other.attempt
            -- An id that holds a time, as Redis's does, is not given out again later.
            or regexp_matches(message_id, '\d{13}')
        ) is not true as are_apart,
    from uses as one
    join uses as other using (message_id)
    where one.source <> other.source
),
-- Two queues do not ask for the same under several ids and never differ. A queue and its dead letters do.
suspects as (
    from compared
    window pair as (partition by source, other_source)
    qualify count(distinct common_ask) over pair < 2 or bool_or(do_differ) over pair
),
-- Two counters share most ids of the range that both cover. The logs of two workers share only redeliveries, and a log
-- of retries has only a few of the other's ids.
ranges as (
    select
        uses.source, other.source as other_source, count(*) as count_in_range,
        max(count(*)) over (partition by list_sort([uses.source, other.source])) as most_in_range,
    from uses
    join (select source, min(serial) as least, max(serial) as most from uses group by source) as other
        on uses.source <> other.source and serial between other.least and other.most
    group by uses.source, other.source
),
counters as (
    select source, other_source
    from suspects
    join ranges using (source, other_source)
    group by source, other_source
    having (bool_or(do_differ) and count_if(do_differ or are_apart) > any_value(count_in_range) / 2)
        or count_if(are_apart) > greatest(any_value(most_in_range) / 2, 1)
),
mixed as (
    select message_id, unnest([source, other_source]) as source
    from suspects
    where do_differ or (are_apart and role = 'messages') or (source, other_source) in (from counters)
)
select message_id, source, role, sent_at, place_no from uses semi join mixed using (message_id, source);

-- A queue may let its users name their jobs, and use a name again once its job is gone.
-- Only if any: select 1 from records where role = 'messages' and request_id is not null
--   group by source, message_id having min(request_id) <> max(request_id)
insert into shared_ids
select message_id, source, role, min(happened_at) as sent_at, min(order_of(place))
from records
anti join shared_ids using (message_id, source)
where role = 'messages' and problem is null and excluded is null and request_id is not null
    and not is_wholly_random(message_id)
group by message_id, source, role, request_id
window uses as (partition by message_id, source)
qualify seconds_between(min(sent_at) over uses, max(sent_at) over uses) > 1;

-- Where no request is named, such a job is listed again long after the first was done, and begins at its first attempt.
-- Only if any: from clarified_deliveries where attempt <= 1 and acked_at is not null
insert into shared_ids
with listings as (
    select message_id, source, role, happened_at as sent_at, order_of(place) as place_no
    from records
    anti join shared_ids using (message_id)
    where role = 'messages' and problem is null and excluded is null and request_id is null
        and not is_wholly_random(message_id)
),
begun as (
    select
        listings.*,
        row_number() over job = 1 as is_first,
        attempt <= least(lag(attempt) over job, 1) and sent_at > lag(acked_at) over job + close_in_time() as is_new,
    from clarified_deliveries as delivery
    asof join listings on delivery.message_id = listings.message_id and delivered_at + exit_after_run() >= sent_at
    window job as (partition by delivery.message_id order by delivered_at, attempt)
)
select * exclude (is_first, is_new) from begun
qualify (is_first or is_new) and bool_or(is_new) over (partition by message_id);

-- Without deliveries, each listing of such an id is a task.
-- Only if any: from shared_ids where not has_role('tasks')
create or replace table deliveries as
select row_number() over (order by delivered_at, message_id, place) as task_no, *
from (
    select * exclude (task_no) from deliveries anti join shared_ids using (message_id)
    union all by name
    select
        message_id, sent_at as delivered_at, sent_at as taken_at, place_of(place_no) as place,
        0.0 as resolution_seconds, false as is_time_ambiguous,
    from shared_ids
);

-- One row is one request that may be several, since a message of it has such an id.
create view mixed_requests as select request_id from queued_messages semi join shared_ids using (message_id);
