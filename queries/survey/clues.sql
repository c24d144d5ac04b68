-- One row is one text in the period's spans that may name a library or a framework.
create table clues as
with current as not materialized (
    select * from mapped_spans where excluded is null and is_in_period(started_at)
)
select distinct scope as clue from current where scope is not null
union
select distinct regexp_replace(left(error, 200), '\d+', '0', 'g') from current where error is not null
union
select distinct pair.key || '=' || pair.value
from (select unnest(attributes) as pair from current)
where pair.key in (
    'messaging.system', 'gen_ai.system', 'gen_ai.provider.name', 'llm.provider', 'llm.system', 'rpc.system',
    'metadata.ls_provider', 'metadata.ls_integration', 'metadata.langgraph_node', 'server.address'
) or (pair.key in ('http.url', 'url.full') and contains(pair.value, '/v1/charges'));
