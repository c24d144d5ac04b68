"""Mail and text messages. One row is one recipient, and the recipients of one send are the `same_as` its id."""

from reconcile.connectors._preset import Preset

# The first recipient carries the id that the tool got back.
_EFFECT_ID = "case when _rank = 1 then _send else _send || '/' || lower(recipient) end"


def _recipients(send: str) -> dict[str, str]:
    """The list of a send's recipients, unless it is a bulk mail, which would repeat it on each row."""
    return {
        "_is_listed": f"count(recipient) over (partition by {send}) <= 200 and {send} is not null",
        "recipients": f"""list_sort(list_distinct(
            list(recipient) filter (_is_listed and recipient is not null) over (partition by {send})
        ))""",
    }


class Ses(Preset):
    roles = ("effects",)
    version = 2
    signs = (
        {"eventType|notificationType": "(?!Received)", "mail.messageId": ""},
        {"notificationType": "AmazonSnsSubscriptionSucceeded$"},
    )
    rows = ("Records[]", "Messages[]", "body", "Body", "Sns", "Message", "detail")
    fields = {
        "_send": "`mail.messageId`",
        "_type": "`eventType|notificationType`",
        "_is_stopped": "regexp_matches(_type, '^(Reject|Rendering ?Failure)')",
        "subject": "`mail.commonHeaders.subject`",
        "recipients": "list_of(`mail.destination`)",
        "_rank": "unnest(range(1, greatest(len(recipients), 1) + 1))",
        "recipient": r"coalesce(captured(recipients[_rank], '<(.+)>\s*$'), recipients[_rank])",
    }
    columns = {
        "effect_id": _EFFECT_ID,
        "same_as": "_send",
        "time": "`mail.timestamp`",
        "customer": "recipient",
        "is_final": "nullif(_is_stopped, false)",
    }
    excluded = {
        "not a sent mail": "`mail` is null or _type = 'Received'",
        # A rejection follows its Send.
        "never sent": "bool_or(_is_stopped) over (partition by _send)",
    }


class SendGrid(Preset):
    roles = ("effects",)
    signs = (
        {"event": "", "email": "", "sg_message_id|sg_event_id|smtp-id|recv_message_id": ""},
        {"msg_id": "", "to_email": "", "last_event_time": ""},
    )
    rows = ("messages[]",)
    fields = {
        "_event": "lower(`event|status`)",
        "_send": r"""coalesce(
            regexp_replace(`sg_message_id|msg_id|message_id`, '\.(filter|recvd|stfilter).*', ''),
            -- A late bounce lacks the id that its mail has.
            case when _event in ('processed', 'delivered', 'deferred') then `smtp-id` end
        )""",
        "recipient": "`email|to_email`",
        **_recipients("_send"),
        "_outcome": """case
            when _event in ('dropped', 'drop') then 'dropped'
            -- These come at any time after the mail, and would move it into a later month.
            when _send is null or _event not in (
                'processed', 'deferred', 'delivered', 'bounce', 'bounced', 'blocked', 'processing', 'not_delivered'
            ) then 'later'
        end""",
        "_rank": """case when lower(recipient) = min(case when _outcome is null then lower(recipient) end) over (
            partition by _send
        ) or recipient is null then 1 end""",
    }
    columns = {
        "effect_id": _EFFECT_ID,
        "same_as": "_send",
        "time": "in_utc(`timestamp|processed|last_event_time`)",
        "customer": "recipient",
    }
    excluded = {"never sent": "_outcome = 'dropped'", "not a sent mail": "_outcome = 'later'"}


class Postfix(Preset):
    roles = ("effects",)
    version = 2
    pattern = (
        r"^(?:<\d+>\d? ?)?(?P<logged>[A-Z][a-z]{2} +\d\d? [\d:.]{8,}|\d{4}-\d\d-\d\d[T ]\S+)? ?"
        r"(?:(?:(?P<host>\S+) )?(?P<program>postfix[\w.-]*/[\w/-]+)(?:\[\d+\])?: (?:\[ID [^\]]*\] )?"
        r"(?:(?P<queue_id>[0-9A-F]{6,}|[0-9B-DF-HJ-NP-TV-Zb-df-hj-np-tv-z]{12,}): )?)?(?P<text>.*)"
    )
    signs = ({"program": "postfix", "logged": ""},)
    fields = {
        "status": r"captured(`text`, '^to=<.*?, status=(\w+)')",
        "_to": "captured(`text`, '^to=<([^>]*)>')",
        "recipient": "coalesce(captured(`text`, ', orig_to=<([^>]*)>'), _to)",
        "_zone": r"regexp_extract(`logged`, '(Z|[+-]\d\d:?\d\d)$')",
        # Syslog gives no year. A line is from the last year that puts it before the file was written.
        "_clock": r"""coalesce(try_cast(`logged`[:len(`logged`) - len(_zone)] as timestamp), list_max([
            moment for moment in [
                try_strptime(
                    (year(modified_at) - back) || ' ' || `logged`, ['%Y %b %d %H:%M:%S', '%Y %b %d %H:%M:%S.%f']
                )
                for back in range(-1, 5)
            ] if moment <= modified_at + interval 1 day
        ]))""",
        # A queue id is free again once its mail is removed.
        "_entry": """concat(`host`, ' ', coalesce(`queue_id`, row_no::varchar), ' ', coalesce(
            count_if(`text` = 'removed') over (
                partition by `host`, `queue_id` order by row_no rows between unbounded preceding and 1 preceding
            ), 0
        ))""",
        "message_id": "max(captured(`text`, '^message-id=<?([^>]*)')) over (partition by _entry)",
        "from": "max(captured(`text`, '^from=<([^>]*)>')) over (partition by _entry)",
        "subject": r"max(captured(`text`, '^\w+: header Subject: (.*) from \S+; from=<')) over (partition by _entry)",
        **_recipients("_entry"),
        # The effect is the acceptance, which may be days before the delivery, and in an earlier file.
        "_accepted": r"""coalesce(
            min(case when regexp_matches(`text`, '^(client|uid|message-id)=') then _clock end)
                over (partition by _entry),
            min(_clock - to_seconds(coalesce(round(captured(`text`, ', delay=(\d+(\.\d+)?)')::double), 0)))
                over (partition by _entry)
        )""",
        # A content filter hands a mail back under a new queue id.
        "_hop": r"""{
            'queue_id': `queue_id`, 'accepted': _accepted,
            'next': case when status = 'sent' then captured(`text`, 'queued as (\w+)') end
        }""",
        "_hops": """list(_hop) filter (_hop.next is not null or starts_with(`text`, 'message-id=')) over (
            partition by coalesce(message_id, _entry)
        )""",
        "_is_passed_on": """case
            when message_id is not null then list_contains([hop.queue_id for hop in _hops], _hop.next)
            -- The log was rotated after the mail came in.
            else _hop.next is not null
                and bool_or(starts_with(`text`, 'message-id=')) over (partition by coalesce(_hop.next, `queue_id`))
        end is true""",
        "_first": "coalesce([hop for hop in _hops if hop.next = `queue_id`][1], _hop)",
        # Files can disagree on the second, so a mail is named by its hour, and numbered if its id recurs within that.
        "_hour": "_first.queue_id || strftime(_first.accepted, '@%m-%dT%H')",
        "_use": """case when message_id is not null
            then dense_rank() over (partition by _hour, message_id is null order by _first.accepted) end""",
        "_send": "_hour || coalesce('#' || nullif(_use, 1), '')",
        "_rank": """case when _to = min(case when status = 'sent' and not _is_passed_on then _to end) over (
            partition by _send
        ) is not false then 1 end""",
    }
    columns = {
        "effect_id": "case when status is not null then _send || case when _rank = 1 then '' else '/' || _to end end",
        "same_as": "case when status is not null then _send end",
        "aliases": "[_first.queue_id, message_id, '<' || message_id || '>']",
        "time": "coalesce(case when status is not null then _first.accepted end, _clock) || _zone",
        "customer": "recipient",
    }
    excluded = {
        "not a delivery": "status is null or status in ('deliverable', 'undeliverable')",
        "passed on": "_is_passed_on",
        "unsettled": "status = 'deferred'",
        "bounced": "status <> 'sent'",
    }
    problems = {"the line is cut off": "`queue_id` is not null and starts_with(`text`, 'to=<') and status is null"}


class Twilio(Preset):
    roles = ("effects",)
    version = 2
    signs = (
        {"sid|MessageSid|SmsSid": "(SM|MM)[0-9a-zA-Z]{32}$", "status|MessageStatus|SmsStatus": ""},
        {"sid": "(SM|MM)", "account_sid": "", "direction": ""},
        {"messages": r"\[", "uri|first_page_uri": "/2010-04-01/"},
    )
    rows = ("messages[]",)
    _has_more = "`next_page_uri` is not null"
    fields = {
        "_id": "`sid|MessageSid|SmsSid`",
        "_status": "lower(`status|MessageStatus|SmsStatus`)",
        "_is_stopped": "_status in ('failed', 'undelivered', 'canceled')",
    }
    columns = {
        "effect_id": "_id",
        "time": "in_utc(`date_created|date_sent|SentDate|log.time`)",
        "customer": "`to`",
        "is_final": "nullif(_is_stopped, false)",
    }
    excluded = {
        "inbound": "lower(`direction`) in ('inbound', 'incoming') or _status in ('received', 'receiving')",
        # A message is `sent` before it turns out to be `undelivered`.
        "not delivered": "bool_or(_is_stopped) over (partition by _id)",
        "unsettled": "_status in ('accepted', 'scheduled', 'queued', 'sending')",
    }
