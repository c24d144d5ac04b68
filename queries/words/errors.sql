-- What an error's text says of its call.

-- A run that stops to ask a person has not failed.
create macro is_interrupt(error) as regexp_matches(
    error,
    '^[(\[]?([\w.]*\.)?(GraphInterrupt|NodeInterrupt|Interrupt|ApprovalRequired|CallDeferred)\b'
    || '|^This tool call requires confirmation|^restate\.[\w.]*SuspendedException'
);

-- A tracer closes the span of a call whose end it never heard of, as when the call was deferred or its process killed.
create macro is_unended(error, scope) as
    error = 'Tool run not completed (conversation ended)' or error = 'Abandoned' and scope like '%claude_agent_sdk';

create macro is_timeout(text) as regexp_matches(text, '(?i)time.?out|timed out|deadline|in time|cancel');
create macro is_cancellation(error) as
    regexp_matches(error, '^([\w.]*\.)?(Cancell?ed(Error)?|KeyboardInterrupt|SystemExit|AbortError)\b');
create macro is_refusal(text) as regexp_matches(
    text, '(?i)declined|insufficient|too many requests|(^|http|status|code|error)\W{0,3}4(0[0-4]|22|29)\b'
) and not regexp_matches(text, '\b5\d\d\b');
