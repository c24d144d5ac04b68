"""What a good engineer would write instead of an audit: three totals and the repeated keys, with no links or causes.

python benchmarks/baseline.py EVIDENCE [--parse]
"""

import sys

import duckdb

LINES = """read_csv(
    'traces*.jsonl', columns = {'line': 'varchar'}, header = false, auto_detect = false, delim = chr(1), quote = '',
    escape = ''
)"""
PARSE = f"select count_if(json_valid(line)) as lines from {LINES}"
COUNT = f"""
    create macro in_month(moment) as moment >= timestamp '2026-08-01' and moment < timestamp '2026-09-01';

    create table calls as
    with batches as (
        select unnest(from_json(line, '{{"resourceSpans": [{{"scopeSpans": [{{"spans": [{{
            "traceId": "varchar", "spanId": "varchar", "startTimeUnixNano": "bigint",
            "attributes": [{{"key": "varchar", "value": {{"stringValue": "varchar"}}}}]
        }}]}}]}}]}}').resourceSpans) as batch
        from {LINES}
    ),
    spans as (
        select unnest(scope.spans) as span from (select unnest(batch.scopeSpans) as scope from batches)
    ),
    keyed as (
        select span, [pair.key for pair in span.attributes] as keys from spans
    )
    select
        span.traceId as trace_id, span.spanId as span_id,
        make_timestamp(span.startTimeUnixNano // 1000) as started_at,
        span.attributes[list_position(keys, 'gen_ai.tool.name')].value.stringValue as tool,
        span.attributes[list_position(keys, 'gen_ai.tool.call.arguments')].value.stringValue as arguments,
    from keyed
    where tool in ('charge_card', 'send_email');

    create table effects as
    select charge.id, make_timestamp(charge.created * 1000000) as happened_at, charge.metadata.order_id as key
    from (
        select unnest(data) as charge
        from read_json('stripe_charges*', maximum_object_size = 1_000_000_000, columns = {{
            'data': 'struct(id varchar, created bigint, status varchar, metadata struct(order_id varchar))[]'
        }})
    )
    where charge.status = 'succeeded'
    union all
    select id, created_at::timestamp, "to" || subject from read_csv('mail*');

    select
        (select count(*) from read_csv('deliveries*') where in_month(time::timestamp)) as tasks,
        (select count(distinct (trace_id, span_id)) from calls where in_month(started_at)) as calls,
        (select count(*) from effects where in_month(happened_at)) as effects,
        (select count(*) from (select key from effects group by key having count(*) > 1)) as repeated_keys
"""

if __name__ == "__main__":
    db = duckdb.connect(config={"file_search_path": sys.argv[1], "preserve_insertion_order": False})
    result = db.execute("set timezone = 'UTC';" + (PARSE if "--parse" in sys.argv else COUNT))
    print(dict(zip((column[0] for column in result.description), result.fetchall()[0], strict=True)))
