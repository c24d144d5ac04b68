"""What the templates of report.html may use."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from reconcile._diagnosis.catalogue import CAUSES, KINDS, OWN_REMEDIES
from reconcile._diagnosis.words import counted, length
from reconcile.reports import _charts, _html_words, _state_words, _text
from reconcile.reports._standing import given_back, next_step

_DICT_METHODS = frozenset(dir(dict))


class _Environment(Environment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        """Rows are dicts, and Jinja would fail to find each key as an attribute first, which is slow."""
        if type(obj) is dict and attribute in obj and attribute not in _DICT_METHODS:
            return obj[attribute]
        return super().getattr(obj, attribute)


def _environment() -> Environment:
    environment = _Environment(
        loader=PackageLoader("reconcile.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_html_words.shown,
        lstrip_blocks=True,
        optimized=False,  # folding constants takes longer than it saves
    )
    words = _html_words
    filters = (words.compact, words.day, words.minute, words.rate, words.with_amounts, words.with_code)
    shared = (_text.amount, _text.clock, _text.joined, _text.money, _text.number, _text.share, given_back, next_step)
    environment.filters |= {each.__name__: each for each in (*filters, *shared)}
    environment.filters |= {"counted": counted, "duration": length}
    environment.globals |= {"words": words, "CAUSES": CAUSES, "KINDS": KINDS, "OWN_REMEDIES": OWN_REMEDIES}
    environment.globals |= {"waterfall": _charts.waterfall, "state_words": _state_words}
    return environment


ENVIRONMENT = _environment()
