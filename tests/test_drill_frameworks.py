"""The results of docs/drill.md that are the same every time, on the real frameworks."""

import sys
from pathlib import Path

import pytest

from reconcile._drill.plan import make_plan
from reconcile._drill.rounds import play
from reconcile._drill.verdict import judge

EXAMPLES = Path(__file__).parent.parent / "examples/frameworks"
MESSAGE = "/session text=Gift+wrap+it."


@pytest.mark.parametrize(
    ("command", "fault", "at", "effects"),
    [
        ("langgraph_charge.py --durability sync", "kill-before-effect", None, [1]),
        ("langgraph_charge.py --durability async", "kill-after-effect", None, [2]),
        ("langgraph_charge.py --durability sync --key call-id", "kill-after-effect", None, [1]),
        ("agent_framework_swap.py", "kill-before-effect", "/charges order_id=A", [2, 0]),
        ("openai_agents_session.py", "lose-reply", MESSAGE, [1, 1, 1, 2, 1]),
    ],
)
def test_a_framework_makes_so_many_effects_of_each_operation(tmp_path, command, fault, at, effects):
    script, *options = command.split()
    plan = make_plan(fault, [sys.executable, str(EXAMPLES / script), *options], at=at, timeout=300)
    verdict = judge(play(plan, tmp_path))
    assert (verdict.error, verdict.warnings) == (None, [])
    assert [len(tally.effects) for tally in verdict.tallies] == effects
