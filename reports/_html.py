"""report.html: one file, with no network."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from reconcile._diagnosis.catalogue import CAUSES, KINDS, OWN_REMEDIES
from reconcile._diagnosis.words import counted, length
from reconcile.reports import _charts, _html_words, _state_words, _text
from reconcile.reports._harm import harm, overview, ranked
from reconcile.reports._html_contents import Contents
from reconcile.reports._html_timeline import Row, timeline
from reconcile.reports._standing import given_back, next_step

# The rest of the page lists only so many of anything, which keeps the whole under 10 MB.
_BYTES_FOR_CASES = 6_000_000
_DICT_METHODS = frozenset(dir(dict))


def report_html(contents: Contents) -> str:
    summary, findings = contents.summary, contents.findings
    harms, measure = ranked(summary, findings)
    calendar = _charts.Calendar(summary)
    cases = _cases(contents)
    style, script = _asset("report.css"), _asset("report.js")
    page = _environment().get_template("page.html")
    return page.render(
        summary=summary,
        title=_text.period_title(summary),
        verdict=_text.headline(summary),
        other_findings=_text.other_findings(summary),
        shows_refunds=contents.shows_refunds,
        overview=overview(summary, findings),
        harms=harms,
        measure=measure,
        undetermined=harm(findings, "undetermined"),
        calendar=calendar,
        days=_charts.by_day(calendar, summary, findings, contents.events),
        trends=_charts.trends(contents.trend),
        cases=cases,
        case_ids={case["case_id"] for case in cases},
        count_cases=findings.height,
        state=summary.get("state"),  # an audit of an earlier release has none
        rejected=contents.rejected.to_dicts(),
        is_redacted=contents.is_redacted,
        style=style,
        script=script,
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "base-uri 'none'; form-action 'none'",
    )


def compile_templates() -> None:
    """Ahead of their first use. It takes longer than rendering a small month."""
    for name in _environment().list_templates(["html"]):
        _environment().get_template(name)


def _cases(contents: Contents) -> list[Row]:
    template = _environment().get_template("case.html")
    steps = contents.steps.rows_by_key("case_id", named=True)
    cases, room = [], _BYTES_FOR_CASES
    for case in contents.cases.iter_rows(named=True):
        html = template.render(case=case, timeline=timeline(case, steps.get(case["case_id"], [])))
        room -= len(html.encode())
        if room < 0:
            break
        cases.append(case | {"html": Markup(html)})
    return sorted(cases, key=lambda case: case["case_no"])


class _Environment(Environment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        """Rows are dicts, and Jinja would fail to find each key as an attribute first, which is slow."""
        if type(obj) is dict and attribute in obj and attribute not in _DICT_METHODS:
            return obj[attribute]
        return super().getattr(obj, attribute)


@cache
def _environment() -> Environment:
    environment = _Environment(
        loader=PackageLoader("reconcile.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_html_words.shown,
        lstrip_blocks=True,
    )
    words = _html_words
    filters = (words.compact, words.day, words.minute, words.rate, words.with_amounts, words.with_code)
    shared = (_text.amount, _text.clock, _text.joined, _text.money, _text.number, _text.share, given_back, next_step)
    environment.filters |= {each.__name__: each for each in (*filters, *shared)}
    environment.filters |= {"counted": counted, "duration": length}
    environment.globals |= {"words": words, "CAUSES": CAUSES, "KINDS": KINDS, "OWN_REMEDIES": OWN_REMEDIES}
    environment.globals |= {"waterfall": _charts.waterfall, "state_words": _state_words}
    return environment


def _asset(name: str) -> Markup:
    return Markup((files("reconcile.reports") / "templates" / name).read_text(encoding="utf-8"))


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
