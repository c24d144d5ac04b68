"""The words by which a result tells of a failure. The audit's queries read the same patterns, in lower-case text."""

import re
from collections.abc import Callable
from functools import partial

NO_FAILURES = r"^\W*(error|fail\w+)(-free|( count)?\s*[:=]\s*0\.?($|[,;\n]))"

FAILURE_NAME = r"^\s*([\w.]*(error|exception|timeout)|an error|failed|http\S* [45]\d\d)\b"

FAILURE_WORDS = (
    "timed ?out|timeout (after|of|exceeded)|(gateway|read|request|connection) ?timeout|"
    "deadline.exceeded|econnreset|connection (reset|aborted)|(execution|request|call|tool) failed|"
    r"^tool (execution|call) (was )?blocked|^tool \S+ has reached its usage limit"
)

FAILURE_OPENING = (
    r"""^[^\w"']*((sorry|oops|unfortunately)\W+)?((i|we) )?((was|am|were|are) )?("""
    r"(could ?n.?t|can ?n?.?t|unable to|failed to) \w+|there was (an error|a problem)|something went wrong|("
    r"([a-z]([\w.-]*\w)? ([\w#.-]*\w ){0,4}?)?"
    r"(failed|error( occurred)?|unsuccessful|not successful|could not be \w+)"
    "|((the|your) )?(card|payment|charge|transaction|connection) (was )?(declined|refused|rejected)"
    r"|([45]\d\d:? )?(bad (gateway|request)|service unavailable|too many requests|unauthori[sz]ed|forbidden"
    "|(internal )?server error)|failure|fatal|traceback"
    r")(\s*($|[:.,;!(\]\n"
    "\N{EN DASH}\N{EM DASH}"
    r"]|- )| (with|due|because|after|for|on|at)\b))"
)
"""A text that opens by saying that it could not, or whose first clause is a few plain words that end in a failure."""

HARMLESS_WORDS = (
    r"\b(no|none|nothing|zero|0|without|as|to|if|ok|done|sent|set|told|wrote|paid|made|success(fully)?"
    "|because|about|that"
    "|(creat|charg|plac|book|mark|logg|record|report|updat|open|clos|fil|post|e?mail|notifi|sav|add|queu|resolv|fix"
    "|clear|refund|cancell?|complet|finish|process|deliver|schedul|flagg|handl|delet|remov|issu|approv"
    "|appli|accept|submitt|acknowledg|revers|shipp|credit|confirm)ed) .*(failed|error|successful|could not)"
    r"|\bfor .*error|\bcan ?n?.?t (wait|thank)$"
)
"""By these, such a clause counts no failures, or tells of work that was done about one."""

RECOVERY_WORDS = (
    r"\bsucceeded|\bbut\b|(failed|errors?)\s*[:=]\s*0\.?($|[,;\n])|^[^:=.,;]*[:=]\s*(none|null|false|\[\])\.?($|[,;\n])"
    r"|([.,;!]|\b(so|and|then)) ((i|we) )?(sent|paid|created|charged|placed|booked)\b"
)
"""By these, the rest of the text takes the failure back, or tells of another way that worked."""


def opens_with_failure(remark: str, tool: str, was_told: Callable[[str], bool]) -> bool:
    """Not with a phrase that the tool was told, such as a mail's subject, nor with the refusal that it is for."""
    search = partial(re.search, flags=re.ASCII)  # as DuckDB does
    if search(NO_FAILURES, remark := remark.lower()):
        return False
    if search(FAILURE_NAME, remark):
        return True
    if not (opening := search(FAILURE_OPENING, remark)):
        return False
    phrase = re.sub(r"^\W+|\W+$", "", opening[0])
    return not (
        search(HARMLESS_WORDS, opening[0])
        or search(RECOVERY_WORDS, remark)
        or all(search("(?i)declin|refus|reject", text) for text in (phrase, tool))
        or was_told(phrase)
    )
