create view refundable with (defer_binding) as
select * exclude (happened_at, traceparent, idempotency_key, is_recorded) replace (
    if(is_recorded, coalesce(amount, 0), reversed_amount) as reversed_amount, is_reversed or is_recorded as is_reversed
)
from (select *, effect_no in (select effect_no from recorded_refunds) as is_recorded from target_records);

-- One row is one finding or note, at any time, with its identity and its money. `findings` is its published form.
-- Empty unless any: from found
create table cases as
with valued as (
    select
        acts.*, effect_id, customer, reversed_amount, is_reversed, call_id,
        coalesce(stored_trace_id, trace_id) as trace_id,
        coalesce(named_at, acts.happened_at) as named_at,
        coalesce(target.amount, prices.amount) as amount,
        coalesce(target.currency, prices.currency) as currency,
        coalesce(target.place, call.place) as place,
    from acts
    left join refundable as target using (effect_no)
    left join (select call_no, call_id, span_no, place from logged_calls) as call using (call_no)
    left join moved_calls using (span_no)
    left join last_lines on last_lines.place = call.place
    left join prices using (call_no)
    left join (select task_no, trace_id from task_lives) using (task_no)
    where act_no in (select unnest([act_no, original_act_no]) from found)
),
unfulfilled as (
    select coalesce(found.request_id, acts.request_id) as request_id
    from found
    left join acts using (act_no)
    where finding in ('missing_effect', 'lost_effect')
),
expected_prices as (
    select request_id, tool, ask, read_amount(bare) as amount, upper(trim(currency)) as currency
    from (select *, bare_amount(amount) as bare from expectations semi join unfulfilled using (request_id))
),
-- What an effect that never happened would have been worth: as its request says, else as its calls asked.
asked_prices as (
    from expected_prices where amount is not null
    union all
    select request_id, tool, ask, max(amount), max(currency)
    from acts
    join prices using (call_no)
    anti join (from expected_prices where amount is not null) using (request_id, tool, ask)
    group by all
    having count(distinct (amount, currency)) = 1
),
-- A repeat that may take a refunded original's place is the original of those after it. An instalment is one more.
originals as (
    select operation_no, effect_no
    from acts
    semi join valued using (operation_no)
    left join doubted_forks as fork using (act_no)
    where fork.act_no is null or may_be_original(doubt)
    window operation as (partition by operation_no)
    qualify (act_no < max(act_no) filter (takes_place(doubt)) over operation) is not true
),
credits as (
    select
        operation_no, currency, sum(reversed_amount)::decimal(38, 9) as credit,
        count_if(is_reversed and amount is null) as count_undone,
    from originals
    join refundable using (effect_no)
    group by operation_no, currency
),
joined as (
    select
        found.* exclude (request_id, tool, place, asked_at, copy_no, confidence),
        coalesce(if(finding like '%duplicate', former_id, null), case_id_of(case
            when finding = 'missing_effect'
                then [finding, found.tool, found.request_id, coalesce(given_ask, found.ask), copy_no::varchar]
            when act.effect_id is null
                then [finding, act.tool, act.call_id, coalesce(act.trace_id, act.named_at::varchar)]
            when finding like '%duplicate' then ['repeat', act.tool, act.effect_id]
            else [finding, act.tool, act.effect_id]
        end)) as case_id,
        -- The cases of one operation share a story, which the timeline tells once.
        format('{:016x}', coalesce(
            original.operation_no, act.operation_no,
            hash(digest(found.tool, found.request_id, found.ask), digest(act.tool, act.effect_id))
        )) as story_id,
        case when doubt is null then confidence when confidence is not null then 'likely' end as confidence,
        coalesce(act.tool, found.tool) as tool,
        coalesce(act.request_id, found.request_id) as request_id,
        coalesce(act.happened_at, asked_at) as happened_at,
        coalesce(act.key, given_ask, found.ask) as key,
        coalesce(act.amount, asked_prices.amount) as amount,
        case
            when act.amount is null then coalesce(asked_prices.currency, act.currency)
            else act.currency
        end as currency,
        coalesce(act.customer, original.customer) as customer,
        coalesce(act.place, found.place) as place,
        act.reversed_amount, act.is_reversed,
        original.operation_no, credit, count_undone,
    from found
    left join valued as act on act.act_no = found.act_no
    left join given_asks as given
        on given.request_id = found.request_id and given.tool = found.tool and given.ask = found.ask
    left join former_cases on former_cases.act_no = found.act_no
    left join valued as original on original.act_no = original_act_no
    left join credits
        on credits.operation_no = original.operation_no and credits.currency is not distinct from act.currency
    left join asked_prices
        on asked_prices.request_id = coalesce(
            found.request_id, case when finding = 'lost_effect' then act.request_id end
        )
            and asked_prices.tool = coalesce(found.tool, act.tool)
            and asked_prices.ask = coalesce(found.ask, act.ask)
),
-- A plain log may give several calls one id. Each case needs its own, or a decision on one would settle all.
named as (
    select * exclude (namesake_no)
        replace (if(namesake_no = 1, case_id, case_id_of([case_id, namesake_no::varchar])) as case_id)
    from (select *, row_number() over (partition by case_id order by act_no) as namesake_no from joined)
),
-- Whichever effect was refunded, the customer has that much back. So a refund of an original is a credit to the
-- duplicates: first to those recorded as refunded, for that is the refund that was meant, and last to those waived.
settled as (
    select
        named.*,
        case
            when finding = 'duplicate' and amount is not null then greatest(amount - reversed_amount, 0)
        end as unreversed,
        sum(unreversed) over in_turn - coalesce(credit, 0) as uncredited,
        -- The credit would have been this one's, had a later one not been recorded as refunded.
        decision is null and least(unreversed, uncredited) > greatest(sum(unreversed) over (
            partition by operation_no, currency order by coalesce(decision, 'refunded') <> 'refunded', act_no
        ) - coalesce(credit, 0), 0) as is_reopened,
        finding = 'duplicate' and amount is null
            and count_if(finding = 'duplicate' and amount is null and not is_reversed) over in_turn <= count_undone
            as is_undone,
        bool_or(finding in ('missing_effect', 'lost_effect') and request_id is not null)
            over (partition by request_id, tool) as has_missing_sibling,
        -- However often it was tried, an operation is owed once in a month's report.
        debt_no is not null and count_owed < row_number() over (
            partition by debt_no, month_of(happened_at) order by amount is null, happened_at, case_id
        ) as is_counted,
    from named
    left join decided using (case_id)
    window in_turn as (
        partition by operation_no, currency
        order by case when decision = 'refunded' then 1 when decision is null then 2 else 3 end, act_no
    )
)
select
    * exclude (
        variant, reversed_amount, is_reversed, operation_no, credit, unreversed, uncredited, has_missing_sibling,
        debt_no, count_owed, is_counted, count_undone, is_undone
    ) replace (
        if(is_counted, 0, amount) as amount,
        if(is_counted, if(finding = 'lost_effect', 'lost_again', 'missing_again'), sign) as sign
    ),
    coalesce(variant, case when cause = 'restart_replay' and has_missing_sibling then 'replay_swap' end) as variant,
    case when unreversed is not null then least(unreversed, greatest(uncredited, 0)) end::decimal(38, 9) as open_amount,
    case
        when finding = 'duplicate' and amount < 0 then 0
        when finding = 'duplicate' then amount - open_amount
        else reversed_amount
    end::decimal(38, 9) as reversed_amount,
    coalesce(is_reversed or is_undone or (open_amount = 0 and amount > 0), false) as is_reversed,
from settled;
