"""What names suggest. Names break ties and fill gaps; where the data can decide, it does."""

import re
from functools import lru_cache


@lru_cache(4096)
def words_of(name: str) -> str:
    """`payload.items[].orderID` is `payload_items_order_id`."""
    spaced = re.sub(r"(?<=[a-z\d])(?=[A-Z])", "_", name)
    return "_".join(re.findall(r"[^\W_]+", spaced.lower()))


def leaf_of(field: str) -> str:
    return words_of(field.rpartition(".")[2])


class Words:
    """Patterns for whole words of a name, the most telling first."""

    def __init__(self, patterns: str) -> None:
        self._patterns = [re.compile(rf"(^|_)(?:{pattern})($|_)") for pattern in patterns.split()]

    def rank(self, name: str) -> int:
        """Higher for an earlier pattern, and 0 if none is in the name."""
        words = words_of(name)
        return next((len(self._patterns) - n for n, each in enumerate(self._patterns) if each.search(words)), 0)

    def __contains__(self, name: str) -> bool:
        return self.rank(name) > 0


ID = Words(r"^id$ ^(uu|gu|s|u)id$ id$ (uu|gu|s|u)id$ (key|ref|reference|number|no|nr|num|code)$")
OWN_ID = Words(r"^(uu|gu|s|u|effect_)?id$")
TIME = Words(r"time|timestamp|ts|datetime at$ date|created|when|on$|epoch|ms$")
LATER = Words(r"updated?|modified|synced|exported|loaded|expires?|expiry|visible|available|until|deadline|last|next")
END = Words(r"ack(ed|nowledged)? finish(ed)?|completed?|done|end(ed)?|settled|processed|deleted|closed|stop(ped)?")
QUEUED = Words(r"(en)?queued?|published|submitted|produced|requested|scheduled|due")
DUE = Words(
    r"^(due|scheduled)(_(at|for|on|time))?$ ^(run|start|process|execute|deliver)_(at|after)$ "
    r"^(eta|not_before|available_at|expected_start_time)$"
)
BORN = Words(r"created?|inserted|(en)?queued")
ENQUEUED = Words(r"(en)?queued?")
CLAIMED = Words(r"claim(ed)?|dequeued|leased|picked|taken|reserved delivered|received|start(ed)?|began|fetched")
ACKNOWLEDGED = Words(r"^((job|task|message|run)_)?(ack(ed|nowledged)?|succe(ss|eded)|completed?|done)$")
START = Words(
    r"(?<!not_)(start(ed)?|begin|began|begun)$ (?<!not_)(active|running|executing|processing|in_progress|doing)$ "
    r"(claimed|dequeued|leased|picked(_up)?|reserved)$ ^((job|task|message)_)?(received|fetched)$"
)
"""For values: the step at which a worker begins a job."""
CREATED = Words(r"created?|creation|inserted accepted|sent|placed|issued|booked|posted|paid|opened ^(time|timestamp)$")

USUAL_KEY = "messaging.message.id"
MESSAGE_ID = Words(r"(message|msg)_?(id|uuid) (job|task|entry|item|work)_?(id|uuid|ref|key|no)$ (job|task|msg|slot)$")
TRACED_MESSAGE_ID = Words(r"^(?!gen_ai|llm|ai_).*(message|job)_?id$")
WORKFLOW_RUN = Words(r"^(temporal|continued)_run_id$")
REQUEST_ID = Words(
    r"(request|req)_?(id|uuid|key|ref|no|token)$ (correlation|corr|submission|intent|origin)_?(id|key|ref) "
    r"(dedup(e|lication)?|idempotency|idem)_?(id|key) (request|req)$"
)
OWN_REQUEST_ID = Words(r"^request_id$")
WIDER = Words(r"session|conversation|thread|correlation|corr|origin|intent")
TOKEN = Words(r"(ref|reference|key|token)$")
ATTEMPT = Words(r"attempt$|attempt_(no|nr|num|number) (delivery|receive|dequeue|read)_(count|ct|no) try|deliveries")
RETRIES = Words(r"^(retry|redelivery)_(count|no|nr|num|number)$ ^retries$")
COUNTER = Words(r"attempts?|tries|retry|retries|count(er)?|tokens|steps?|turns?|size|length|priority")
ROW_NUMBER = Words(r"^(unnamed_\d+|(index_)?level_\d+|index|idx|(row|line|seq(uence)?)_?(n|no|nr|num|number|index)?)$")
WORKER = Words(r"worker|consumer runner|executor|claimed_by|handler|processor host(name)?|pod|node|instance|machine")
PAYLOAD = Words(r"payload|kwargs|args|arguments|params|parameters|input")
JOB_KIND = Words(r"^(job|task|func(tion)?|actor)(_(name|type|path|class))?$ ^(name|type|kind)$ ^(queue|topic)(_name)?$")
QUEUE_FILE = Words(r"jobs?|queue|stream|inbox|requests?|tasks?|schedule|backlog|topic")
ROUTE = Words(r"(path|route|url|uri|endpoint|target)$")
PROBE = (
    r"(?i)(/(api|actuator|internal|-|v\d+))*"
    r"(/_?(health(z|_?check)?|readyz?|readiness|livez?|liveness|ping|metrics|favicon\.ico))+/?"
)
TASKS_FILE = Words(r"deliver(y|ies)|claims?|leases?|attempts?|receives?|executions?|dispatch(es)?")

TOOL = Words(r"^tool(_?name)?$ ^(\w+_)?tool(_?name)?$ ^(function|fn|func)(_?name)?$")
CALL_LOG = Words(r"tools?|calls?")
JOB_ID = Words(r"(job|task)_?id$")
ACTION = Words(r"^(action|operation|op|method|activity|command|step)(_name)?$ ^name$")
ARGUMENTS = Words(r"arguments|args|kwargs params|parameters inputs?$ request$|payload")
RESULT = Words(r"result$|result_json outputs?$|response$|return(ed|s)?(_value)?$|reply")
CALL_ID = Words(r"(call|invocation|span)_?id ^id$")
RUN_ID = Words(r"run(_?id)?$ (trace|execution)_?id (session|conversation|thread)(_?id)?$")
TURN = Words(r"turn(_(no|id|index|number))?$ (iteration|round)$")
STATUS = Words(r"status$ outcome|state$|success|ok$")
JOB_STATE = Words(r"^(job_|task_)?(status|state)(_type)?$")
CANCELLED = Words(r"^cancell?ed(_(at|on))?$")
ERROR = Words(r"(error|err|exception)(_(message|msg|text))?$")
KIND = Words(
    r"(type|kind|event|action|result|succeeded|successful|paid|captured)$ fail(ed|ure)|declined?|test|livemode"
)

AMOUNT = Words(r"^amount$ ^total$ amount|total gross|price|sum|value|cost")
DURATION = Words(r"(time|duration|seconds|ms)$")
MINOR = Words(r"cents?|minor|pence|pennies|micros")
CURRENCY = Words(r"currency|ccy|cur")
PARTY = Words(
    r"customer|cust|client|buyer|payer|patient|guest|member|subscriber|recipient|user|employee "
    r"^to$|email|e_mail|phone|msisdn|rcpt account|acct|tenant|contact|payee|vendor|supplier"
)
RECIPIENT = Words(
    r"^((send|mail)_)?to(_(e?mails?|address(es)?|addrs?|number|phone|account|user))?$ "
    r"(recipients?|rcpt(_to)?|receiver|addressee|payee|beneficiary)(_(id|e?mail|address|number|phone|account))?$ "
    r"^(channel|chat|destination)(_id)?$"
)
SENDER = Words(r"from|sender|source|reply|return|smtp|(message|msg)_id")
SENDS = Words(r"send|post|notify|invite|remind(er)?|e?mails?|sms|texts?|messages?|ses|sendgrid|postfix|twilio")
_REFUND_AMOUNT = r"^(refund(ed)?_(amount|total)|(amount|total)_refunded)$"
REVERSED = Words(r"refunded|reversed|voided|cancell?ed")
REFUND = Words(rf"{_REFUND_AMOUNT} ^refund(_(date|time))?$")
STILL_BLANK = {"reversed": Words(_REFUND_AMOUNT), "reversed_time": Words(r"^refund(ed)?_(at|on|date|time)$")}
"""Columns that have no value until the first refund, and whose names leave no doubt."""
IDEMPOTENCY = Words(r"idempotency|idem|dedup(e|lication)?")

HOST = Words(r"host(name)? pod|node|machine|server|worker|container")
PID = Words(r"pid process(_id)?$")
INSTANCE = Words(r"instance boot_id|incarnation")
VERSION = Words(r"version release|revision|build|image")
EXIT_CODE = Words(r"(exit|return)_?(code|status) ^(rc|code)$")
SIGNAL = Words(r"signal|sig|signo")

READS = Words(
    r"get|lookup|look|list|search|find|read|fetch|query|check|view|show|describe|load|retrieve|verify|validate|"
    r"calculate|compute|count|estimate|quote|preview|inspect|browse|think|answer|handoff|"
    r"status|info|details|history|profile|balance|score|availability"
)
WRITES = Words(
    r"send|charge|pay|refund|create|place|book|reserve|post|submit|issue|open|file|publish|ship|dispatch|notify|"
    r"transfer|capture|collect|bill|debit|credit|cancel|delete|update|insert|add|schedule|grant|order|email|mail|invite"
)
HANDOFF = Words(r"^(transfer|hand_?off|delegate)(_back)?_to")
BRIEF = Words(r"^(agent(_name)?|reason|task(_description)?|tool_call_id)$ ^(state|runtime)")
"""The arguments of a handoff."""
NOUNS = Words(r"order|file|e?mail|credit|book|bill|charge|refund|issue|post|transfer|schedule")
REPEATABLE = Words(
    r"refund|credit|comment|reply|note|update|set|add|remind(er)?|status|resend|send|notify|post|message"
)
ONCE = Words(r"charge|pay|capture|collect|bill|debit|settle|fulfill?|book|place")
REFERENCE = Words(
    r"order|invoice|booking|reservation|purchase|cart|checkout|bill|shipment|claim|payout|rma|po "
    r"^(ref|reference)(_(id|no|number|code))?$|(payment|transaction|merchant|external|client)_ref(erence)?"
)
CHECKOUT = Words(r"^(checkout|cart|payment)")
"""Shopify numbers these itself, so an order that is placed again gets new ones."""
REFERENCE_PREFIX = r"(?i)(ord|order|inv|so|po|bk|bkg|rma)[-_#/]?\d.*"
REMARK = Words(
    r"notes?|comments?|memo|remarks?|reason|description|desc|instructions?|details?|narrative|explanation|"
    r"justification|rationale|summary|body|text|content|html|message|msg"
)
LABEL = Words(r"subject|title|headline|topic|item|product|article|name|address|template")
CONTENT = Words(r"(subject|title|body|sku|quantity)$")
PARENT = Words(r"^(issue|pull_request|discussion|repository)_url$")
"""Where a record was put. Equal texts in two places are two operations."""
PLACE = Words(r"^(issue_number|repo)$")
"""What GitHub's format reads from such a URL."""
REPLY = Words(r"[a-z]*(comments?|reviews?) discussion_r")
RECORD_KIND = Words(r"^((record|entry|transaction|txn|event)_)?(type|kind)$ ^(object|action|event)$")
STEP = Words(r"refund(ed)?|void(ed)?|revers(al|ed)|chargeback|dispute|credit_note|fee|captured?|auth(ori[sz]\w+)?")
"""A kind of record that rightly stands beside a payment, as another way to pay does not."""
NONCE = Words(r"idempotency|idem|nonce|dedup(e|lication)?|trace|traceparent|span|(tool_)?call_id|attempt|retry")
UUID = r"(?i:[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12})"
