-- The names of a process.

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
