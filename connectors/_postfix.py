"""Postfix's log. A mail may pass through several entries of the queue, and is named after the first."""

import duckdb

from reconcile.connectors._base import bundled_sql
from reconcile.connectors._file import File
from reconcile.connectors._mail import recipients_of
from reconcile.connectors._preset import Preset

_MOST_HOPS = 4

_LINE = {
    "status": r"captured(`text`, '^to=<.*?, status=(\w+)')",
    "_to": "captured(`text`, '^to=<([^>]*)>')",
    "_recipient": "coalesce(captured(`text`, ', orig_to=<([^>]*)>'), _to)",
    "_is_header": "starts_with(`text`, 'message-id=')",
    # A mail may be put on hold just before it gets its id.
    "_is_queued": """regexp_matches(`text`, '^from=.*, size=|^(milter-)?hold:')
        or starts_with(lag(`text`) over (partition by `host`, `program` order by row_no), 'NOQUEUE: hold:')""",
    "_is_discarded": "status = 'sent' and ends_with(`program`, '/discard')",
    "_zone": r"regexp_extract(`logged`, '(Z|[+-]\d\d:?\d\d)$')",
    # Syslog gives no year. A line is from the last year that puts it before the file was written.
    "_clock": r"""coalesce(try_cast(`logged`[:len(`logged`) - len(_zone)] as timestamp), list_max([
        moment for moment in [
            try_strptime((year(modified_at) - back) || ' ' || `logged`, ['%Y %b %d %H:%M:%S', '%Y %b %d %H:%M:%S.%f'])
            for back in range(-1, 5)
        ] if moment <= modified_at + interval 1 day
    ]))""",
    "_delay": r"round(captured(`text`, ', delay=(\d+(\.\d+)?)')::double, if(contains(`logged`, '.'), 2, 0))",
    "_logged_subject": r"captured(`text`, '^\w+: header (Subject:.*) from \S+; from=<')",
    "_folded": "case when strlen(_logged_subject) < 200 then with_folds(_logged_subject) end",
    "_unfolded": "trim(unfolded(_folded)[len('Subject:') + 1:])",
    "_subject": "nullif(decoded_header(_unfolded), '')",
    "_next": r"case when status = 'sent' then captured(`text`, '(?:queued|forwarded) as (\w+)') end",
    "_previous": r"captured(`text`, '^uid=.* orig_id=(\w+)')",
}

_ENTRY = {
    # A queue id is free again once its mail is removed.
    "_entry": """concat(`host`, ' ', coalesce(`queue_id`, row_no::varchar), ' ', coalesce(
        count_if(`text` = 'removed') over (
            partition by `host`, `queue_id` order by row_no rows between unbounded preceding and 1 preceding
        ), 0
    ))""",
    "_seen": r"""{
        'message_id': max(captured(`text`, '^message-id=<?([^>]*)')) over (partition by _entry),
        'sender': max(captured(`text`, '^from=(<[^>]*>)')) over (partition by _entry),
        'size': max(captured(`text`, '^from=.*, size=(\d{1,15})')::bigint) over (partition by _entry),
        'client': max(captured(`text`, '^client=[^[]*\[([^\]]*)')) over (partition by _entry),
        'uid': max(captured(`text`, '^uid=(\d+)')) over (partition by _entry),
        'addressee': max(captured(`text`, '; from=<[^>]*> to=<([^>]*)>')) over (partition by _entry),
        'subject': max(_subject) over (partition by _entry),
        'previous': max(_previous) over (partition by _entry),
        'recipients': [min(_to) over (partition by _entry), min(_recipient) over (partition by _entry)],
        'first_row': min(row_no) over (partition by _entry),
        'is_submitted': bool_or(regexp_matches(`text`, '^(client|uid)=')) over (partition by _entry),
        'is_queued': bool_or(_is_queued) over (partition by _entry),
        'is_piped': bool_or(status = 'sent' and ends_with(`program`, '/pipe')) over (partition by _entry),
        'is_tried': count(status) over (partition by _entry) > 0,
        'is_over': bool_or(regexp_matches(
            `text`, '^removed$|^(milter-)?(reject|discard): (header|body|DATA|END-OF-MESSAGE)'
        )) over (partition by _entry),
        'entered': min(if(regexp_matches(`text`, '^(client|uid|message-id)='), _clock, null))
            over (partition by _entry),
        'estimated': min(_clock - to_seconds(coalesce(_delay, 0))) over (partition by _entry)
    }""",
    "message_id": "_seen.message_id",
    # The effect is the acceptance, which may be days before the delivery, and in an earlier file.
    "_is_exact": "_seen.entered is not null and _seen.previous is null",
    "_accepted": "if(_is_exact, _seen.entered, _seen.estimated)",
    # `postsuper -r` gives a mail a new queue id, and keeps its age.
    "_queue_id": "coalesce(_seen.previous, `queue_id`)",
    "_last_status": "arg_max(status, row_no) over (partition by _entry, _to)",
    "_deferred": "min(if(_last_status = 'deferred', _recipient, null)) over (partition by _entry)",
    # This row stands for a mail that is still queued, and gives its exact time to a delivery in a later file.
    "_is_waiting": "_is_header and not _seen.is_over and if(_seen.is_tried, _deferred is not null, _seen.is_queued)",
    "recipient": "if(_is_waiting, coalesce(_deferred, _seen.addressee), _recipient)",
    **recipients_of("_entry"),
}

# A content filter, an alias or a requeue puts a mail in a new entry. `_other` is the entry that a line ties its own to.
_TIES = {
    "_header": """case when _is_header then {
        'row_no': row_no, 'entry': _entry, 'message_id': message_id, 'size': _seen.size, 'client': _seen.client,
        'recipient': _seen.recipients[2], 'entered': _clock
    } end""",
    "_namesakes": "list(_header) filter (_is_header) over (partition by coalesce(_next, _previous, `queue_id`))",
    "_named": """case when coalesce(_next, _previous) is not null then list_min([
        {'distance': abs(each.row_no - row_no), 'entry': each.entry} for each in _namesakes
        if each.entry <> _entry and (message_id is null or each.message_id = message_id)
    ]).entry end""",
    "_latest": "last(_header ignore nulls) over (partition by message_id order by row_no)",
    # A filter that names no id hands the mail back before it answers, from its own address.
    "_relayed": r"case when _latest.client = captured(`text`, ', relay=[^[,]*\[([^\]]*)') then _latest end",
    # One behind a pipe gives it to `sendmail`, as a user of its own, and those are picked up in turn, within a minute.
    "_sent_by": """first(case when _seen.is_piped then coalesce(_seen.uid, '') end ignore nulls)
        over (partition by message_id order by row_no)""",
    "_is_picked_up": "_is_header and (_seen.uid <> _sent_by) is true",
    "_turn": """case when _is_picked_up or (_is_header and _seen.is_piped) then
        count_if(_is_picked_up or (_is_header and _seen.is_piped))
            over (partition by message_id, _is_picked_up order by row_no) end""",
    "_entry_turn": "max(_turn) over (partition by _entry)",
    "_picked_up": "max(if(_is_picked_up, _header, null)) over (partition by message_id, _entry_turn)",
    "_back": """case
        when not ends_with(`program`, '/pipe') then _relayed
        when _picked_up.entered <= _clock + interval 2 minute then _picked_up
    end""",
    # It comes back longer by a Received header. A mail that is sent again does not grow, and another under its
    # Message-ID has other recipients.
    "_returned": """case
        when status = 'sent' and _next is null and message_id is not null and _back.row_no > _seen.first_row
            and _back.size > _seen.size + 60 and list_contains(_seen.recipients, _back.recipient) is not false
        then _back.entry
    end""",
    "_other": "coalesce(_named, _returned)",
    "_is_passed_on": "status = 'sent' and (_other is not null or contains(`text`, 'status=sent (forwarded as '))",
    "_is_handed": "bool_or(_is_passed_on) over (partition by coalesce(_other, _entry)) and _other is null",
    "_origin_0": r"""{
        'is_later': bool_or(_is_handed or _previous is not null) over (partition by _entry) is true,
        'accepted': _accepted, 'first_row': _seen.first_row, 'queue_id': _queue_id, 'is_exact': _is_exact,
        'is_submitted': _seen.is_submitted, 'sender': _seen.sender, 'subject': _seen.subject
    }""",
}
for _hop in range(_MOST_HOPS):
    _TIES[f"_shared_{_hop}"] = f"min(_origin_{_hop}) over (partition by coalesce(_other, _entry))"
    _TIES[f"_origin_{_hop + 1}"] = f"min(_shared_{_hop}) over (partition by _entry)"

_MAIL = {
    "_first": f"_origin_{_MOST_HOPS}",
    "_sender": "coalesce(_first.sender, _seen.sender)",
    "from": "nullif(_sender[2:-2], '')",
    "subject": "coalesce(_first.subject, _seen.subject)",
    "_is_own_notice": "_first.is_exact and not _first.is_submitted and regexp_matches(_sender, '^<(>|double-bounce@)')",
    # Files can disagree on the second, so a mail is named by its hour, and numbered if its id recurs within that.
    "_hour": "_first.queue_id || strftime(_first.accepted, '@%m-%dT%H')",
    "_use": """case when message_id is not null and _first.is_exact
        then dense_rank() over (partition by _hour, message_id is null order by _first.accepted) end""",
    "_send": "_hour || coalesce('#' || nullif(_use, 1), '')",
    "_rank": """case when _to = min(if(status = 'sent' and not _is_passed_on and not _is_discarded, _to, null)) over (
        partition by _send
    ) is not false then 1 end""",
    "_is_outcome": "status is not null and not _is_passed_on",
}


class Postfix(Preset):
    roles = ("effects",)
    version = 4
    pattern = (
        r"^(?:<\d+>\d? ?)?(?P<logged>[A-Z][a-z]{2} +\d\d? [\d:.]{8,}|\d{4}-\d\d-\d\d[T ]\S+)? ?"
        r"(?:(?:(?P<host>\S+) )?(?P<program>postfix[\w.-]*/[\w/-]+)(?:\[\d+\])?: (?:\[ID [^\]]*\] )?"
        r"(?:(?P<queue_id>[0-9A-F]{6,}|[0-9B-DF-HJ-NP-TV-Zb-df-hj-np-tv-z]{12,}): )?)?(?P<text>.*)"
    )
    signs = ({"program": "postfix", "logged": ""},)
    fields = _LINE | _ENTRY | _TIES | _MAIL
    columns = {
        "effect_id": "case when _is_outcome or _is_waiting then _send || if(_rank = 1, '', '/' || _to) end",
        "same_as": "case when _is_outcome or (_is_waiting and not _first.is_exact) then _send end",
        # A later file knows a waiting mail only by the entry that it waits in.
        "aliases": """[_first.queue_id, message_id, '<' || message_id || '>']
            || if(_is_waiting, [`queue_id` || strftime(_accepted, '@%m-%dT%H')], [])""",
        "time": "coalesce(case when status is not null or _is_waiting then _first.accepted end, _clock) || _zone",
        "customer": "recipient",
        "is_final": "nullif(_is_own_notice, false)",
    }
    excluded = {
        "not a delivery": "(status is null and not _is_waiting) or status in ('deliverable', 'undeliverable')",
        "passed on": "_is_passed_on",
        # An agent may leave the sender empty too, on an automatic reply that goes out.
        "a bounce notice": """_is_own_notice
            or (_sender = '<>' and regexp_matches(`program`, '/(local|virtual|lmtp|pipe)$'))""",
        "may have arrived twice": "_last_status = 'sent' and contains(`text`, 'may be sent more than once')",
        "unsettled": "status = 'deferred' or _is_waiting",
        "discarded": "_is_discarded",
        "bounced": "status <> 'sent'",
    }
    problems = {"the line is cut off": "`queue_id` is not null and starts_with(`text`, 'to=<') and status is null"}

    def read(self, file: File) -> duckdb.DuckDBPyRelation:
        file.sql(bundled_sql("postfix"))
        return super().read(file)
