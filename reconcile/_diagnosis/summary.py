"""The shape of audit.json, which docs/outputs.md describes. Amounts are exact decimals in text."""

from typing import Literal, TypedDict

from reconcile._state.shape import State

SCHEMA = 1
Verdict = Literal["findings", "incomplete", "clean"]


class PeriodSummary(TypedDict):
    name: str
    start: str
    end: str
    timezone: str


class Idempotency(TypedDict):
    status: Literal["no", "partly", "held", "untested"]
    reason: str


class ToolSummary(TypedDict):
    calls: int | None
    effects: int | None
    operations: int
    duplicates: int
    bridge: dict[str, int]
    idempotency: Idempotency


class Money(TypedDict):
    currency: str | None
    duplicated: str
    reversed: str
    waived: str
    """Decided as rightful or written off, and not given back: duplicated = reversed + waived + open."""
    open: str
    never_collected: str


class Assessment(TypedDict):
    status: Literal["found", "ruled_out", "not_assessed"]
    reason: str


class Setting(TypedDict):
    cause: str
    library: str
    setting: str


class Pattern(TypedDict):
    pattern: str
    text: str


class Bug(TypedDict):
    tool: str
    cause: str
    variant: str | None
    cases: int
    first: str
    last: str
    first_case_id: str
    patterns: list[Pattern]


class InputFile(TypedDict):
    file: str
    format: str
    rows: int
    fingerprint: str


class SourceCoverage(TypedDict):
    role: str
    rows_read: int
    rows_repeated: int
    rows_excluded: dict[str, int]
    rows_rejected: int
    rows_in_period: int
    first: str | None
    last: str | None
    days: list[str]
    clock_offset_seconds: float | None
    files: list[InputFile]


class NextSource(TypedDict):
    advice: str
    cases: int


class Coverage(TypedDict):
    sources: dict[str, SourceCoverage]
    whole_trace_share: float | None
    link_shares: dict[str, float]
    gaps: list[str]
    limits: list[str]
    other_tools: list[str]
    next_source: NextSource | None


class Summary(TypedDict):
    schema: int
    period: PeriodSummary
    verdict: Verdict
    requests: int | None
    tasks: int | None
    bridge: dict[str, int]
    tools: dict[str, ToolSummary]
    findings: dict[str, int]
    causes: dict[str, int]
    assessments: dict[str, Assessment]
    bugs: list[Bug]
    settings: list[Setting]
    customers_affected: int | None
    money: list[Money]
    decisions: dict[str, int]
    changes: list[str]
    state: State | None
    coverage: Coverage
    warnings: list[str]
