-- One row is one span that _conversation.py made of the messages, less what must not be kept.
select
    * exclude (fields, thread, is_continued) replace (
        make_timestamp(started_at) as started_at, make_timestamp(ended_at) as ended_at,
        error_text(if(span_id = 'reply', 'tool', kind), error) as error
    ),
    'transcript' as scope,
    list_concat(
        [pair for pair in kept(flattened('', fields)) if is_id_key(pair.key) or pair.key ^@ 'metadata.'],
        case when thread is not null then [{'key': 'thread', 'value': thread}] end,
        case when is_continued then [{'key': 'continued', 'value': 'true'}] end
    ) as attributes,
from told
