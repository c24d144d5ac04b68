"""Mail and text messages. One row is one recipient, and the recipients of one send are the `same_as` its id."""

from reconcile.connectors._preset import Preset

# The first recipient carries the id that the tool got back.
_EFFECT_ID = "case when _rank = 1 then _send else _send || '/' || lower(recipient) end"


def recipients_of(send: str) -> dict[str, str]:
    """The list of a send's recipients, unless it is a bulk mail, which would repeat it on each row."""
    return {
        "_is_listed": f"count(recipient) over (partition by {send}) <= 200 and {send} is not null",
        "recipients": f"""list_sort(list_distinct(
            list(recipient) filter (_is_listed and recipient is not null) over (partition by {send})
        ))""",
    }


class Ses(Preset):
    roles = ("effects",)
    version = 3
    signs = (
        {"eventType|notificationType": "(?!Received)", "mail.messageId": ""},
        {"notificationType": "AmazonSnsSubscriptionSucceeded$"},
        {"Message": "Successfully validated SNS topic for Amazon SES"},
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
        # An automatic reply to a delivered mail is reported as a general, transient bounce.
        "setback": """case
            when (`bounce.bounceType` = 'Transient' and `bounce.bounceSubType` = 'General') is not true
                and regexp_matches(`bounce.bouncedRecipients`, '(?i)["<]' || regexp_escape(recipient) || '[">]')
            then 'bounced'
        end""",
        "is_final": "nullif(_is_stopped, false)",
    }
    excluded = {
        "not a sent mail": "`mail` is null or _type = 'Received'",
        # A rejection follows its Send.
        "never sent": "bool_or(_is_stopped) over (partition by _send)",
    }


class SendGrid(Preset):
    roles = ("effects",)
    version = 4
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
        **recipients_of("_send"),
        "_is_dropped": """bool_and(if(_event in ('dropped', 'drop', 'delivered'), _event <> 'delivered', null)) over (
            partition by _send, lower(recipient)
        )""",
        "_outcome": """case
            when _event in ('dropped', 'drop') or _send is not null and _is_dropped then 'dropped'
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
        "setback": "if(_event in ('bounce', 'bounced', 'blocked', 'not_delivered'), 'was not delivered', null)",
    }
    excluded = {"never sent": "_outcome = 'dropped'", "not a sent mail": "_outcome = 'later'"}
    problems = {
        "an error in place of records": """
            case when `errors.0.message` is not null then json_keys(record) = ['errors'] end
        """,
        "events inside a wrapper that is not known": """_event is null and contains(record, 'sg_message_id')""",
    }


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
