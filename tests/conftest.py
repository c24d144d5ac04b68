import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings
from scene import Scene

from reconcile._store import growth, reading

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The longest file goes first, so that no process is left to finish it alone."""
    items.sort(key=lambda item: item.path.name != "test_properties.py")


@pytest.fixture
def scene(tmp_path):
    """A scene with healthy traffic around it."""
    return Scene(tmp_path / "scene").background()


@pytest.fixture
def bare(tmp_path):
    """A scene with nothing in it."""
    return Scene(tmp_path / "scene")


@pytest.fixture
def logged(bare):
    """An empty scene whose calls will be in a log, not in traces."""
    return bare.without("traces")


@pytest.fixture
def cli(tmp_path):
    """Runs the real command in the test's folder."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "reconcile", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=120, **({"cwd": tmp_path} | options))

    return run


@pytest.fixture
def small_sizes(monkeypatch):
    """So that a few kilobytes take the ways of gigabytes."""
    monkeypatch.setattr(growth, "START_BYTES", 300)
    monkeypatch.setattr(growth, "_STEP_BYTES", 100)
    monkeypatch.setattr(growth, "PART_ROWS", 60)


@pytest.fixture
def parsed(monkeypatch):
    """The size of each file that a connector is given."""
    sizes, read = [], reading._read

    def noting(input, *arguments, **options):
        sizes.append(input.path.stat().st_size)
        return read(input, *arguments, **options)

    monkeypatch.setattr(reading, "_read", noting)
    return sizes
