"""What `reconcile state --json` prints, and audit.json holds under `state`. docs/state.md describes it."""

from typing import Literal, TypedDict


class Writer(TypedDict):
    node: str
    writes: int


class Conflict(TypedDict):
    outcome: str
    count: int


class Field(TypedDict):
    graph: str
    field: str
    writers: list[Writer]
    readers: list[str] | None
    median_bytes: int | None
    max_bytes: int | None
    conflicts: list[Conflict]
    owner: str | None
    flags: list[str]


class Flag(TypedDict):
    flag: str
    graph: str
    field: str | None
    nodes: list[str]
    confidence: Literal["certain", "likely"]
    threads: int
    examples: list[str]
    evidence: str
    advice: list[str]


class State(TypedDict):
    threads: int
    checkpoints: int
    fields: list[Field]
    flags: list[Flag]
    limits: list[str]
