-- What the evidence has, and when a want of it means something.

create macro has_call_log() as has_role('traces') or has_role('calls');
create macro has_queue() as has_role('messages') or has_role('tasks');

-- Whether `count_misses` in a row are too many for chance, among `count_all` that miss at `rate`.
create macro is_beyond_chance(count_misses, rate, count_all) as
    count_misses >= 3 and pow(coalesce(rate, 0), count_misses) * count_all < 0.02;

create macro is_by_id(method) as method in ('returned_id', 'trace_context', 'idempotency_key');

create macro position_of(place) as concat_ws(', ', 'line ' || place.line, 'item ' || place.item);

-- Of the rows of one record: whether `where` leaves out a later state than it keeps. The rows of one export are of one
-- moment, and fetched rows each of their own.
create macro is_left_out_later(place, reading_no, excluded, is_live) as
    max(order_of(place)) filter (excluded = 'filtered') > max(order_of(place)) filter (excluded is null) and (
        is_live
        or arg_max(reading_no, order_of(place)) filter (excluded = 'filtered')
            <> arg_max(reading_no, order_of(place)) filter (excluded is null)
    );
