"""An audit is not rerun while the store, the configuration, the decisions and its other inputs are unchanged."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path

from reconcile._config import Config
from reconcile._diagnosis.result import Audit
from reconcile._disk import write_files
from reconcile._period import Period
from reconcile._store.audits import Audits
from reconcile._store.reach import unreached
from reconcile._store.store import Store
from reconcile.queries._installation import installation


def inputs_hash(config: Config, store: Store, *others: object) -> str:
    inputs = [installation(), config, store.parts, store.erasures, unreached(config, store), others]
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:32]


def unless_unchanged(run: Callable[[], Audit], config: Config, store: Store, period: Period, *others: object) -> Audit:
    """The period's latest audit if it had the same inputs, and else a new one."""
    audits, notes = Audits(store.folder), store.folder / "cache" / "audited.json"
    # The trend may quote the audits of other months.
    quoted = sorted({kept.period: kept.content for kept in audits.listed()[::-1] if kept.period != period.name}.items())
    inputs, known = inputs_hash(config, store, period, quoted, *others), _read(notes)
    if (kept := audits.latest(period.name)) and known.get(kept.file) == inputs and audits.is_whole(kept):
        return Audit(audits.make_latest(kept))
    audit = run()
    write_files(notes.parent, {notes.name: json.dumps(known | {audit.path.name: inputs})})
    return audit


def _read(notes: Path) -> dict[str, str]:
    try:
        return dict(json.loads(notes.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
