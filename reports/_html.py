"""report.html: one file, with no network."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from typing import TYPE_CHECKING

from markupsafe import Markup

from reconcile.reports import _charts, _text
from reconcile.reports._harm import harm, overview, ranked
from reconcile.reports._html_contents import Contents
from reconcile.reports._html_timeline import Row, timeline

if TYPE_CHECKING:
    from jinja2 import Template

# The rest of the page lists only so many of anything, which keeps the whole under 10 MB.
_BYTES_FOR_CASES = 6_000_000
_TEMPLATES = files("reconcile.reports") / "templates"


def report_html(contents: Contents) -> str:
    summary, findings = contents.summary, contents.findings
    harms, measure = ranked(summary, findings)
    calendar = _charts.Calendar(summary)
    cases = _cases(contents)
    style, script = _asset("report.css"), _asset("report.js")
    page = _template("page.html")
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
    for path in _TEMPLATES.iterdir():
        if path.name.endswith(".html"):
            _template(path.name)


def _cases(contents: Contents) -> list[Row]:
    template = _template("case.html")
    steps = contents.steps.rows_by_key("case_id", named=True)
    cases, room = [], _BYTES_FOR_CASES
    for case in contents.cases.iter_rows(named=True):
        html = template.render(case=case, timeline=timeline(case, steps.get(case["case_id"], [])))
        room -= len(html.encode())
        if room < 0:
            break
        cases.append(case | {"html": Markup(html)})
    return sorted(cases, key=lambda case: case["case_no"])


def _template(name: str) -> "Template":
    from reconcile.reports._html_environment import ENVIRONMENT  # so that Jinja too can load while queries run

    return ENVIRONMENT.get_template(name)


def _asset(name: str) -> Markup:
    return Markup((_TEMPLATES / name).read_text(encoding="utf-8"))


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
