-- Numbers that stand for texts, places and orders.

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
