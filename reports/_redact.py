"""Masks customers and match values. Masks are numbered by first appearance, so a guess cannot be tested on them."""

from copy import deepcopy
from dataclasses import replace
from itertools import chain
from typing import Literal

import polars as pl

from reconcile._diagnosis.result import Audit, frames
from reconcile._diagnosis.summary import Summary
from reconcile.reports._html_contents import Contents

WITHHELD = "[withheld]"

# These hold the audit's own words, or are masked by a rule of their own. Any other text column is searched.
_NOT_SEARCHED = (
    *("finding", "tool", "cause", "variant", "confidence", "candidates", "currency", "link", "decision"),
    *("state", "step", "status", "source", "position", "case_id", "story_id", "customer", "match_values"),
)
# Quoted evidence can hold a value cut short, escaped or hashed, where no search would find it. It goes whole.
_ERROR_TYPE = r"(?:[a-z_]+\.)*[A-Z][A-Za-z]*(?:Error|Exception|Timeout)\b"
_AFTER_ERROR = r"(\),? (?:(?:yet|though it) (?:took|may have taken)|yet the target|though it had))"
_AFTER_KEYS = (
    "Another operation of the same request never|Its amount differs: |The original's refund is taken"
    "|The customer disputed |The target does have |Only its span's status |Its work stopped to ask |No work on it "
    "|A refund of |The record that it returned |The target shows that |No row of |`where` leaves out |Without its dupl"
)
_QUOTED_IN_EVIDENCE = {
    rf"(?s)((?:reported failure[^(]*|for it failed )\()({_ERROR_TYPE}:? ?)?.*{_AFTER_ERROR}": f"$1$2{WITHHELD}$3",
    rf"(?s)(idempotency key changed) from .*?(\. (?:{_AFTER_KEYS}).*)?\.$": "$1$2.",
    r"(?s)carried the idempotency key .*(, and the target)": "carried one idempotency key$1",
}
# By name, since the timeline of an audit that an earlier release kept has no customers and no keys.
_CITED = "(from timeline union all by name from effects where effect_id in (select id from timeline))"
_WORDY_KEYS = f"select distinct idempotency_key from {_CITED} where contains(idempotency_key, ' ')"
_RESPELT = "select null::varchar as customer, given_values as match_values from respellings"
_QUOTED_IN_WARNINGS = {r'(?s)such as \[".*\]': f"such as {WITHHELD}", r'(?s)".*"': WITHHELD}
_LISTED_CASES = {r" \([0-9a-f]{12}[^)]*\)(\.$|, so a case)": "$1"}
# A shorter value is found only as a whole word, or every "1" in an id would be masked.
_LONG = 5
_FORMS: tuple[Literal["NFC", "NFD"], ...] = ("NFC", "NFD")
# A mask, a length of time or a worker is one word, since a short value found inside it would give its mask away.
_WORD = (
    r"\[(?:customer|value) \d+\]|[\d.]+ (?:s|min|hours|days)\b|\b(?:worker|on|attempt|exit code) [^\s\[]+|\. A "
    r"|[\p{L}\p{N}]+"
)


def redacted(contents: Contents, audit: Audit) -> Contents:
    masks, keys = _Masks(audit), audit.sql(_WORDY_KEYS)["idempotency_key"]
    findings = masks.applied(_unquoted(_without_keys(contents.findings, keys)))
    # A case's id is a hash of its other ids, and for a missing effect of its match values.
    is_guessable = (findings["finding"] == "missing_effect") | _differs(findings, contents.findings)
    case_ids = _numbered(findings["case_id"].filter(is_guessable), "case-{}")
    stories = _numbered(findings["story_id"], "story-{}")
    case_id = pl.col("case_id").replace(case_ids["value"], case_ids["mask"])
    story_id = pl.col("story_id").replace(stories["value"], stories["mask"])
    error = pl.col("detail").str.replace(rf"(?s)^({_ERROR_TYPE})?.*", f"$1 {WITHHELD}").str.strip_chars()
    steps = contents.steps.with_columns(detail=pl.when(pl.col("step") == "call").then(error).otherwise("detail"))
    rejected = contents.rejected.with_columns(_rewritten(pl.col("problem"), _QUOTED_IN_WARNINGS))
    return replace(
        contents,
        summary=_summary(contents.summary, masks, case_ids),
        findings=findings.with_columns(case_id, story_id),
        cases=masks.applied(_unquoted(_without_keys(contents.cases, keys))).with_columns(case_id, story_id),
        steps=masks.applied(steps).with_columns(case_id),
        rejected=masks.applied(rejected),
        is_redacted=True,
    )


class _Masks:
    def __init__(self, audit: Audit) -> None:
        # Other rows' values count too: a message's id can name an order that has no finding.
        queries = [
            "select customer, match_values from effects",
            "select null::varchar as customer, match_values from calls",
            f"select customer, null::varchar as match_values from {_CITED} order by time, customer",
        ]
        if "respellings" in audit.sql("show tables")["name"]:  # an earlier release kept none
            queries.append(_RESPELT)
        rows = pl.concat([audit.findings.select("customer", "match_values"), *frames(audit, *queries)])
        customers = _numbered(rows["customer"], "[customer {}]")
        matched = rows["match_values"].unique(maintain_order=True)
        values = pl.concat([matched.str.split(", ").explode(), _elements(pl.concat([customers["value"], matched]))])
        others = _numbered(values.filter(~values.is_in(customers["value"].implode())), "[value {}]")
        self._all = pl.concat([customers, others])
        length = pl.col("value").str.len_chars()
        longest_first = _with_spellings(self._all).sort(length, descending=True, maintain_order=True)
        self._long = longest_first.filter(length >= _LONG)
        self._short = longest_first.filter(length < _LONG, pl.col("value").str.contains(r"[\p{L}\p{N}]"))

    def applied(self, frame: pl.DataFrame) -> pl.DataFrame:
        names = [name for name, kind in frame.schema.items() if kind == pl.String and name not in _NOT_SEARCHED]
        # All columns in one search, since preparing it costs more than running it.
        texts = self._without_short(self.without_long(pl.concat([frame[name] for name in names])))
        frame = frame.with_columns(texts.slice(at * len(frame), len(frame)).alias(n) for at, n in enumerate(names))
        if "customer" not in frame.columns:
            return frame
        values = pl.col("match_values").str.split(", ").list.eval(self._exact(pl.element())).list.join(", ")
        return frame.with_columns(self._exact(pl.col("customer")), values)

    def without_long(self, texts: pl.Series) -> pl.Series:
        return _replaced(texts, self._long["value"], self._long["mask"], in_any_case=True)

    def _without_short(self, texts: pl.Series) -> pl.Series:
        if self._short.is_empty():
            return texts
        fenced, values = (each.str.replace_all(_WORD, "\x02$0\x03") for each in (texts, self._short["value"]))
        return _replaced(fenced, values, self._short["mask"], in_any_case=False).str.replace_all("[\x02\x03]", "")

    def _exact(self, value: pl.Expr) -> pl.Expr:
        return value.replace(self._all["value"], self._all["mask"])


def _elements(values: pl.Series) -> pl.Series:
    """The texts in values that are lists or objects, such as a mail's recipients."""
    quoted = values.filter(values.str.contains(r'[\[{]"')).str.extract_all(r'"(?:[^"\\]|\\.)*":?').explode()
    return quoted.filter(~quoted.str.ends_with(":")).str.strip_chars('"')


def _with_spellings(masks: pl.DataFrame) -> pl.DataFrame:
    """The search forgives only the case of ASCII letters, and not an accent that stands apart from its letter."""
    value = pl.col("value")
    accented = masks.filter(value.str.len_bytes() > value.str.len_chars())
    cases = (value, value.str.to_lowercase(), value.str.to_uppercase(), value.str.to_titlecase())
    spelt = [accented.with_columns(each.str.normalize(form)) for each in cases for form in _FORMS]
    bare = masks.with_columns(value.str.strip_chars_start("#+")).filter(value != "")  # as it stands inside an id
    return pl.concat([masks, *spelt, bare]).unique("value", keep="first", maintain_order=True)


def _replaced(texts: pl.Series, values: pl.Series, masks: pl.Series, *, in_any_case: bool) -> pl.Series:
    """In one pass, however many values there are; of those that start at one place, the first listed wins."""
    patterns = pl.lit(values).implode(), pl.lit(masks).implode()
    replaced = pl.first().str.replace_many(*patterns, ascii_case_insensitive=in_any_case, leftmost=True)
    # Polars prepares the search anew for each chunk.
    return texts.rechunk().to_frame().select(replaced).to_series()


def _numbered(values: pl.Series, mask: str) -> pl.DataFrame:
    distinct = values.filter(values != "").unique(maintain_order=True).to_frame("value")
    return distinct.with_columns(mask=pl.format(mask, pl.int_range(1, pl.len() + 1)))


def _differs(masked: pl.DataFrame, findings: pl.DataFrame) -> pl.Series:
    return masked["effect_id"].ne_missing(findings["effect_id"]) | masked["call_id"].ne_missing(findings["call_id"])


def _without_keys(findings: pl.DataFrame, keys: pl.Series) -> pl.DataFrame:
    """A key of several words could pass for the sentence that follows it, so these go first, by their own text."""
    if keys.is_empty():
        return findings
    leads = ("changed from", " to", "idempotency key")
    longest_first = sorted(keys, key=len, reverse=True)
    quoted = pl.Series([f"{lead} {key}" for key in longest_first for lead in leads])
    withheld = pl.Series([f"{lead} {WITHHELD}" for lead in leads] * len(keys))
    return findings.with_columns(_replaced(findings["evidence"], quoted, withheld, in_any_case=False))


def _unquoted(findings: pl.DataFrame) -> pl.DataFrame:
    return findings.with_columns(
        _rewritten(pl.col("evidence"), _QUOTED_IN_EVIDENCE), pl.col("decision_note").str.replace("(?s).+", WITHHELD)
    )


def _rewritten(text: pl.Expr, rules: dict[str, str]) -> pl.Expr:
    for pattern, replacement in rules.items():
        text = text.str.replace(pattern, replacement)
    return text


def _summary(original: Summary, masks: _Masks, case_ids: pl.DataFrame) -> Summary:
    summary = deepcopy(original)
    coverage = summary["coverage"]
    files = [file for source in coverage["sources"].values() for file in source["files"]]
    lists = (summary["warnings"], summary["changes"], coverage["gaps"])
    texts = pl.Series([*chain(*lists), *(file["file"] for file in files)], dtype=pl.String)
    unquoted = pl.select(_rewritten(pl.lit(texts), _QUOTED_IN_WARNINGS | _LISTED_CASES)).to_series()
    masked = dict(zip(texts, masks.without_long(unquoted), strict=True))
    for sentences in lists:
        sentences[:] = [masked[sentence] for sentence in sentences]
    for file in files:
        file["file"] = masked[file["file"]]
    for bug in summary["bugs"]:
        bug["first_case_id"] = pl.Series([bug["first_case_id"]]).replace(*case_ids).item()
    if state := summary.get("state"):
        for flag in state["flags"]:
            flag["examples"] = []  # a thread's id is often a customer's
    return summary
