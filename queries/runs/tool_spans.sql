-- One row is one logged execution of a configured tool. The outer span speaks for the call, and a span inside it fills
-- in what that one lacks.
create view tool_spans with (defer_binding) as
with insides as (
    select
        above.call_no,
        arg_min(arguments, child.span_no) as arguments,
        arg_min(result, child.span_no) as result,
        arg_min(tool_call_id, child.span_no) as tool_call_id,
        -- A framework may hand an MCP server's error to the model as a result, which may not be on record.
        arg_max_null(error, started_at) filter (child.parent_no = above.call_no) as inner_error,
    from spans as child
    join (from ancestors semi join tools using (tool)) as above on hangs_from(above, child) and name = above.tool
    where kind = 'tool'
    group by above.call_no
)
select span.* exclude (tool) replace (
    coalesce(span.arguments, insides.arguments) as arguments,
    coalesce(span.result, insides.result) as result,
    coalesce(span.tool_call_id, insides.tool_call_id) as tool_call_id
), name as tool, inner_error,
from span_tree as span
left join insides using (call_no)
where kind = 'tool' and name in (select tool from tools) and span_no = call_no;
