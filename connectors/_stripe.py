"""Stripe's payments and refunds: API objects, lists and events, warehouse tables, and the Dashboard's exports."""

from reconcile.connectors._preset import Preset

_ID = r"(ch|py|pi|re|pyr)_"
_REPORT_TIME = "Created date (UTC)|Created (UTC)"


def _ungrouped(amount: str) -> str:
    """In a currency without fractions, any mark parts thousands."""
    is_grouped = rf"_unit = 1 and regexp_matches({amount}, '^\d{{1,3}}([.,]\d{{3}})+$')"
    return rf"if({is_grouped}, regexp_replace({amount}, '\D', '', 'g'), {amount})"


class Stripe(Preset):
    roles = ("effects",)
    version = 6
    signs = (
        {"object": "(charge|payment_intent|refund|dispute|balance_transaction)$", "id": ""},
        {"object": "event$", "data.object": r"\{"},
        {"object": "(list|search_result)$", "data": r"\[\]"},
        {"id": _ID, "created": "", "amount": r"\d+(\.0+)?$", "amount_refunded|amount_received|livemode": ""},
        {"id": _ID, "created": "", "amount": r"\d+(\.0+)?$", "balance_transaction|balance_transaction_id": ""},
        {"id": _ID, _REPORT_TIME: "", "amount": ""},
        {_REPORT_TIME: "", "amount": "", "status": "", "Amount Refunded|Captured|Seller Message|PaymentIntent ID": ""},
        {"reporting_category": "", "gross": "", "balance_transaction_id|source_id": ""},
        {"type": "", "source|source_id": "", "net": "", "available_on|Available On (UTC)": ""},
        {"id": "txn_", "type": "", "source": _ID, "net": ""},
    )
    rows = ("data[]", "data.object")
    _envelopes = {"data.object": "event"}
    _has_more = "`has_more` = 'true'"
    fields = {
        # A row of the balance stands for the charge or refund that is its source.
        "_entry": "lower(coalesce(`reporting_category`, case when `net` is not null then `type` end))",
        # A bank debit is booked before it settles, and taken out again if it fails.
        "_is_bounce": "_entry in ('charge_failure', 'payment_failure_refund')",
        "_own_id": """case
            when _entry is null then `id`
            when _is_bounce then `charge_id|source.charge|source.id|source_id|source`
            else `source.id|source_id|source|charge_id`
        end""",
        "_status": """case
            when _entry is null then replace(lower(`status`), ' ', '_')
            when _is_bounce or _entry = 'refund_failure' then 'failed'
            else 'succeeded'
        end""",
        "_object": f"""case
            when _entry in ('charge', 'payment') or _is_bounce then 'charge'
            when _entry in ('refund', 'payment_refund', 'refund_failure') then 'refund'
            when _entry = 'dispute' and `charge_id|source.charge` is not null then 'dispute'
            when _entry is not null then 'other'
            when `object` is not null then `object`
            when regexp_matches(_own_id, '^(re|pyr)_') then 'refund'
            when starts_with(_own_id, 'pi_') then 'payment_intent'
            when regexp_matches(_own_id, '^(ch|py)_') then 'charge'
            when _own_id is null and `{_REPORT_TIME}` is not null then 'charge'
            else 'other'
        end""",
        "_is_report": f"`{_REPORT_TIME}|gross` is not null",
        # Reports have a column for each key.
        "metadata": r"""case when _is_report then object_of([
            [
                regexp_replace(key, ' \(metadata\)$|^\w*metadata\[|\]$', '', 'g'),
                json_extract_string(record, '/' || replace(replace(key, '~', '~0'), '/', '~1'))
            ]
            for key in json_keys(record) if regexp_matches(key, '\(metadata\)$|metadata\[')
        ]) end""",
        # What reads the whole record comes before the first window, or each window would carry it.
        "_is_error": """case
            when ends_with(`error.type`, '_error') and `error.type` not in ('card_error', 'idempotency_error')
                then json_keys(record) = ['error']
        end""",
        "_is_wrapped": r"""_object = 'other' and _entry is null
            and regexp_matches(record, '"object\\?"\s*:\s*\\?"(charge|payment_intent|refund)\\?"')""",
        # A refund that had succeeded can still fail, and that is final.
        "_refund": "case when _object = 'refund' then _own_id end",
        "_has_failed": "_refund is not null and bool_or(_status = 'failed') over (partition by _refund)",
        "_outcome": """case
            when _object = 'dispute' then 'dispute'
            when _object not in ('charge', 'payment_intent', 'refund') then 'not a payment or refund'
            when _status in ('failed', 'blocked') or _has_failed then 'declined'
            when _status in ('canceled', 'cancelled', 'expired') then 'canceled'
            when _status = 'requires_payment_method' and `last_payment_error|last_payment_error_code` is not null
                then 'declined'
            when regexp_matches(_status, '^(pending|processing|uncaptured|incomplete|requires_)') then 'unsettled'
            when _status is null and lower(`paid`) = 'false' then 'declined'
            -- A spreadsheet writes FALSE in its user's language.
            when regexp_matches(lower(`captured`), '^(f|0$|no?$|onwaar)') then 'unsettled'
            when _status is null and _object = 'payment_intent' then 'unsettled'
        end""",
        "_intent": """case
            when _object = 'payment_intent' then _own_id
            else `payment_intent.id|payment_intent|payment_intent_id`
        end""",
        "_charge": """case
            when _object = 'charge' then _own_id
            when _object = 'payment_intent' and _outcome is null
                then `latest_charge.id|latest_charge|latest_charge_id|charges.data.0.id`
            when _object in ('refund', 'dispute') then `charge.id|charge|charge_id|source.charge`
        end""",
        "_time": f"""case
            when `gross` is not null then coalesce(in_utc(`created_utc`), `created`)
            -- An intent can be made long before it is paid.
            when _object = 'payment_intent' and _outcome is null then coalesce(
                `latest_charge.created|charges.data.0.created`,
                case when `event.type` = 'payment_intent.succeeded' then `event.created` end,
                in_utc(`{_REPORT_TIME}|created`)
            )
            when _object in ('charge', 'payment_intent', 'refund') then in_utc(`{_REPORT_TIME}|created`)
            else in_utc(`event.created|{_REPORT_TIME}|created`)
        end""",
        # The balance is in the currency of settlement, and may say what the customer paid.
        "_is_facing": "`customer_facing_amount` is not null and `customer_facing_currency` is not null",
        "_currency": "upper(case when _is_facing then `customer_facing_currency` else `currency` end)",
        "_asked": "ltrim(case when _is_facing then `customer_facing_amount` else `gross|amount` end, '-')",
        # Stripe's own table, not ISO 4217: it sends ISK and UGX in hundredths.
        "_unit": """case
            when _currency in (
                'BIF', 'CLP', 'DJF', 'GNF', 'JPY', 'KMF', 'KRW', 'MGA', 'PYG', 'RWF', 'VND', 'VUV', 'XAF', 'XOF', 'XPF'
            ) then 1.000
            when _currency in ('BHD', 'JOD', 'KWD', 'OMR', 'TND') then 0.001
            else 0.010
        end""",
        # A table with fractions has been converted already.
        "_is_major": r"_is_report or bool_or(regexp_matches(_asked, '[.,]\d*[1-9]')) over () is true",
        "_taken": "try_cast(coalesce(nullif(`amount_captured|amount_received`, '0'), _asked) as bigint)",
        "_refunded": "`amount_refunded|latest_charge.amount_refunded|charges.data.0.amount_refunded`",
        # What a partial capture released was never taken, yet API versions before 2025-03-31 count it as refunded.
        # Only events name their version. Elsewhere, one charge that does not count it speaks for its file.
        "_released": "try_cast(_asked as bigint) - _taken",
        "_counts_release": """case
            when _released = 0 or try_cast(_refunded as bigint) < _released then false
            when try_cast(_refunded as bigint) > _taken then true
            else coalesce(
                `event.api_version` < '2025-03-31',
                bool_or(_outcome is null and try_cast(_refunded as bigint) < _released) over () is not true
            )
        end""",
        "_amount": f"""case
            when _is_major then {_ungrouped("_asked")}
            else coalesce((_taken * _unit)::varchar, _asked)
        end""",
        # An export without ids still tells its rows apart.
        "_name": "md5(concat_ws('|', _time, _asked, _currency, `customer_id`))[:12]",
        "_id": """coalesce(
            -- An intent and its charge are the same money.
            case when _object = 'payment_intent' and _outcome is null then max(
                case when _object = 'charge' and _outcome is null then _own_id end
            ) over (partition by coalesce(_intent, _own_id)) end,
            -- The older balance history names a refund after its charge.
            case when _object = 'refund' and regexp_matches(_own_id, '^(ch|py)_') and _entry is not null
                then `id|balance_transaction_id` end,
            _own_id, _intent, `balance_transaction_id`,
            case when _object = 'charge' and _outcome is null
                then 'unnamed-' || _name || '-' || row_number() over (partition by _name, _outcome order by row_no) end
        )""",
    }
    columns = {
        "effect_id": "_id",
        "time": "_time",
        # A refund that failed gives nothing back, nor does a dispute that was won after all.
        "amount": """case
            when _object = 'refund' and _outcome in ('declined', 'canceled') then '0'
            when _status in ('won', 'warning_closed') then '0'
            when _object = 'refund' and _status = 'requires_action' then null
            when _object = 'dispute' and _status is distinct from 'lost' then null
            else _amount
        end""",
        "currency": "_currency",
        "customer": "`customer.id|customer|customer_id`",
        "reversed": f"""case
            when _object in ('refund', 'dispute') then null
            when _status = 'refunded' or lower(`refunded|latest_charge.refunded`) = 'true' then 'true'
            when _is_major then coalesce(nullif({_ungrouped("_refunded")}, '0'), '0.00')
            else ((try_cast(_refunded as bigint) - coalesce(if(_counts_release, _released, 0), 0)) * _unit)::varchar
        end""",
        "reversed_time": """coalesce(
            in_utc(`Refunded date (UTC)`),
            list_max(try(json_extract_string(`refunds|latest_charge.refunds`, '$.data[*].created'))),
            case when `event.type` = 'charge.refunded' and _object = 'charge' then `event.created` end
        )""",
        # On any later event, the key is that of another request, such as the refund.
        "idempotency_key": """case
            when `event.type` in ('charge.succeeded', 'payment_intent.succeeded', 'refund.created')
                then `event.request.idempotency_key`
        end""",
        "aliases": """case
            when _object in ('refund', 'dispute') or _outcome = 'declined' then null
            when _object = 'payment_intent' and _charge is not null then [_intent, _charge]
            else [_intent]
        end""",
        "same_as": """case
            when _object = 'payment_intent' then coalesce(_charge, _intent)
            when _entry is not null then _id
        end""",
        "reverses": "case when _object in ('refund', 'dispute') then coalesce(_charge, _intent, _own_id) end",
        "is_disputed": """case
            when lower(`disputed|latest_charge.disputed`) = 'true' then true
            when `Dispute Status|Dispute Date (UTC)` is not null
                then nullif(not regexp_matches(`Dispute Status|Dispute Date (UTC)`, '(?i)won|closed'), false)
        end""",
        # An intent may be tried again, a row without an id goes by its intent's, and an unpaid one may be pending.
        "is_final": """case
            when _object = 'payment_intent' or _own_id is null or _status is null then null
            when _outcome in ('declined', 'canceled') then true
        end""",
        # Within one second, the event that made an object comes first.
        "sequence": "try_cast(`event.created` as integer) * 2.0 - ends_with(`event.type`, '.succeeded')::integer",
    }
    excluded = {
        **{
            outcome: f"_outcome = '{outcome}'"
            for outcome in ("not a payment or refund", "dispute", "declined", "canceled", "unsettled")
        },
        "reversal": "_object = 'refund' and bool_or(_object <> 'refund' and _outcome is null) over ()",
    }
    problems = {
        "a status that is not known": """
            _outcome is null and `captured` is null
            and not regexp_matches(_status, '^(succeeded|paid|captured)$|refund|dispute')
        """,
        "an error in place of records": "_is_error",
        "an event inside a wrapper that is not known": "_is_wrapped",
    }
