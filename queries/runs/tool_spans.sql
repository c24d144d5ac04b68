-- One row is one logged execution of a configured tool. The outer span speaks for the call, and a span inside it fills
-- in what that one lacks.
create view tool_spans as
with configured as not materialized (
    from spans where kind = 'tool' and name in (select tool from tools)
),
nested as (
    select span_no, call_no from descent where span_no <> call_no
),
insides as (
    select
        call_no,
        arg_min(arguments, span_no) as arguments,
        arg_min(result, span_no) as result,
        arg_min(tool_call_id, span_no) as tool_call_id,
    from configured
    join nested using (span_no)
    group by call_no
)
select
    span_no as call_no,
    name as tool,
    coalesce(configured.arguments, insides.arguments) as arguments,
    coalesce(configured.result, insides.result) as result,
    coalesce(configured.tool_call_id, insides.tool_call_id) as tool_call_id,
from configured
anti join nested using (span_no)
left join insides on insides.call_no = span_no;
