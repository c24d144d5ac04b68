-- One row is one process as its spans describe it.
create table resources as
with named as (
    select
        digest(resource) as resource_no,
        resource,
        coalesce(resource->>'/host.name', resource->>'/k8s.pod.name') as host,
        resource->>'/process.pid' as pid,
        resource->>'/service.instance.id' as instance_id,
        resource->>'/service.version' as version,
    from (select distinct resource from mapped_spans)
)
select
    *,
    worker_names(host, pid, instance_id) as names,
    coalesce(worker_name(instance_id), worker_name(host || ':' || pid)) as process_name,
from named;
