-- What holds where all of the store is linked. _window.py replaces it where only some is.
create macro linked_since() as timestamp '1900-01-01';
create macro is_picked(place) as true;

-- How far a lineage can reach from one of its rows, and so how much around a period is linked.
create macro reach_hours() as ceil(epoch(close_in_time() + late_effect()) / 3600)::bigint;
create macro margin() as to_hours(24 + reach_hours());

-- One row is the rows of one source, excluded for one reason or for none, that are stored and not linked.
create table unlinked (source varchar, excluded varchar, count_rows bigint, count_repeated bigint);

-- One row is one tool in one month, as that month's own audit counted it.
create table audited_trend (month date, tool varchar, operations bigint, duplicates bigint, per_thousand double);

-- One row is one decided case that may be of a time that is not linked.
create table cases_elsewhere (case_id varchar);
