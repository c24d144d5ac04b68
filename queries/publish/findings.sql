-- One row is one finding or note of the period, as in findings.csv.
create table findings as
select
    case_id,  -- The same on every rerun
    finding,  -- duplicate, possible_duplicate, lost_effect, missing_effect, unacknowledged_effect or orphan_effect; or the notes untraced_effect and absorbed_repeat
    tool,  -- The tool's name
    time,  -- Of the effect, else of the call, else of the request
    effect_id,  -- The effect that it is about
    original_effect_id,  -- The first effect of the operation
    follows_effect_id,  -- The nearest earlier relative, from which the cause is read
    call_id,  -- The span or run id of the call
    request_id,  -- The request
    cause,  -- One of the seven causes, or undetermined
    variant,  -- Refines the cause
    confidence,  -- Of the cause: certain or likely
    candidates,  -- The causes that fit an undetermined one, joined by |
    amount,  -- In major units; for a lost or missing effect, what its call or its request asked for
    currency,  -- Never add amounts across currencies
    evidence,  -- What shows it, in a sentence or two
    case when decision = 'refunded' then amount else reversed_amount end as reversed_amount,  -- How much has been reversed; for a duplicate, on it or on its original; all of it if decided as refunded
    case when decision is null or open_amount is null then open_amount else 0 end as open_amount,  -- How much of a duplicate is yet to be reversed, whichever way its tool moves money; nothing once it is decided
    is_reversed,  -- Whether it is wholly reversed, with or without an amount: in the target, or by a refund recorded under another case
    customer,  -- Whom it affected
    match_values,  -- The values that say which operation it is
    message_id,  -- The message
    link,  -- How the effect was tied to its call or task
    story_id,  -- Joins to timeline
    file,  -- The file that holds the effect, else the call, else the message
    position,  -- Where in that file
    decision,  -- refunded, rightful or written_off, as recorded with reconcile resolve; else null
    decision_note,  -- The note that came with the decision
    is_refund_doubtful,  -- Whether a refund that is counted may have failed, be counted twice, or be another customer's
    is_open_doubtful and decision is null as is_open_doubtful,  -- Whether the evidence gives a reason why less may be open, such as a dispute or an unpaid order
from worded_cases
left join decisions using (case_id)
order by case_no;
