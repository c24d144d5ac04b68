"""What makes two calls the same operation: `match`."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from reconcile._discovery import words
from reconcile._discovery.asks import Asks, requests_of
from reconcile._discovery.evidence import Call, Group
from reconcile._discovery.joins import Pairs, is_among
from reconcile._discovery.table import Field, Table

_ADDRESS = r".+@.+|\+\d{7,}"


@dataclass
class Operations:
    """One tool's calls. Where no arguments were logged, the effects stand in for them."""

    tool: str
    calls: list[Call]
    fields: dict[str, str]
    """Argument = field of the effect, for each argument that may go into `match`."""
    effects: Pairs
    target: Group | None
    asks: Asks
    codes: set[str]
    """The ids among the arguments of any tool, by which a text may say what it is about."""

    @cached_property
    def table(self) -> Table:
        return Table(call for call in self.calls if call.cells)

    @cached_property
    def requests(self) -> dict[Call, object]:
        return requests_of(self.calls, self.asks)

    @cached_property
    def choice(self) -> tuple[dict[str, str], dict[str, str]]:
        """`match`, and why each other argument is left out."""
        left_out = {each.name: "not in the effect" for each in self.table if each.name not in self.fields}
        usable = [each for each in self.table if each.name in self.fields]
        marks = [each for each in usable if self._marks_its_own(each)]
        left_out |= {each.name: reason for each in usable if (reason := self._flaw(each, usable))}
        kept = [each for each in usable if each.name not in left_out and each not in marks]
        codes = [each for each in kept if not self._is_text(each)]
        if reference := self._reference(codes):
            others = [each for each in codes if each is not reference and not self._is_recipient(each)]
            follows = [each for each in others if not self._differing(each, [reference], False)]
            left_out |= {each.name: f"follows from {reference.name}" for each in follows}
            codes = [each for each in codes if each not in follows]
        texts = sorted((each for each in kept if self._is_text(each)), key=self._is_remark)
        for each in texts:
            if self._tells_apart(each, codes, reference):
                codes.append(each)
            else:
                left_out[each.name] = "free text"
        chosen = [each for each in usable if each in codes or each in marks] or sorted(
            usable, key=lambda each: -each.filled
        )[:1]
        match = {each.name: self.fields[each.name] for each in chosen}
        return match, {name: reason for name, reason in left_out.items() if name not in match}

    @property
    def match(self) -> dict[str, str]:
        return self.choice[0]

    @property
    def reference(self) -> Field | None:
        return self._reference([each for each in self.table if each.name in self.match])

    def confused(self) -> list[str]:
        """Arguments that tell apart the calls of one request, and that `match` lacks. A value that looks reworded or
        made anew may as well be a second message or a second appointment."""
        kept = [self.table.fields[name] for name in self.match]
        return [
            each.name
            for each in self.table
            if each.name not in self.match and not self._is_named(each, words.NONCE) and self._differing(each, kept)
        ]

    def _is_recipient(self, each: Field) -> bool:
        return is_recipient(each, self.tool, self.target, self.fields.get(each.name, ""))

    def _names(self, each: Field) -> list[str]:
        asked = self.asks.fields.get(each.name)
        return [words.leaf_of(name) for name in (each.name, self.fields.get(each.name), asked and asked.field) if name]

    def _is_named(self, each: Field, names: words.Words) -> bool:
        return any(name in names for name in self._names(each))

    def _is_remark(self, each: Field) -> bool:
        names = [name for name in self._names(each)[:2] if name not in words.ID]
        return any(name in words.REMARK for name in names) and not any(name in words.LABEL for name in names)

    def _is_text(self, each: Field) -> bool:
        return (each.is_text or self._is_remark(each)) and not self._is_recipient(each)

    def _is_place(self, each: Field) -> bool:
        """An issue or a fixed inbox, to which many different things are sent."""
        is_inbox = self._is_recipient(each) and len(each.counts) == 1
        is_read = self.target is not None and not self.target.is_plain and self.fields[each.name] in words.PLACE
        return is_inbox or is_read or each.name in words.PARENT

    def _say_only_where(self, fields: list[Field]) -> bool:
        codes = [each for each in fields if not self._is_text(each) and (len(each.counts) > 1 or self._is_place(each))]
        return bool(codes) and all(map(self._is_place, codes)) and not self._reference(codes)

    def _marks_its_own(self, each: Field) -> bool:
        """A constant, such as a mail's template, by which this tool's rows differ from another's in one target."""
        theirs = self.target.table.fields.get(self.fields[each.name]) if self.target else None
        is_constant = len(each.counts) == 1 and each.counts.total() >= 10 and each.filled >= 0.95
        return is_constant and not self._is_remark(each) and theirs is not None and len(theirs.counts) > 1

    def _flaw(self, each: Field, usable: list[Field]) -> str | None:
        """A missing value equals nothing, and one made anew for each call would hide every repeat."""
        if each.filled < 0.95:
            return "free text" if self._is_text(each) else "often missing"
        if self._is_recipient(each) or (self._is_text(each) and self._say_only_where(usable)):
            return None
        if len(each.counts) == 1 and (each.counts.total() >= 10 or each.name in words.CURRENCY):
            return "always the same"
        others = [other for other in usable if other is not each and not self._is_text(other)]
        is_fresh = each.variety == 1 and each.name not in self.asks.fields and not self._is_named(each, words.REFERENCE)
        is_random = each.is_time or each.is_like(r"(?=.*\d)[\w-]{16,}")
        if self._is_named(each, words.NONCE) or (is_fresh and is_random and others and self._differing(each, others)):
            return "may change on a retry"
        return None

    def _reference(self, codes: list[Field]) -> Field | None:
        """An id of a piece of business, such as an order. A customer's id may look the same, so it takes a name too."""

        def is_reference(each: Field) -> bool:
            names = [name for name in self._names(each) if name in words.REFERENCE and name not in words.AMOUNT]
            is_id = any(name in words.ID or "_" not in name for name in names) or each.is_like(words.REFERENCE_PREFIX)
            return is_id and each.is_code and not each.is_list and not each.is_like(_ADDRESS) and each.variety >= 0.3

        return max(filter(is_reference, codes), key=lambda each: each.variety, default=None)

    def bundles(self, others: Iterable[Field], within_request: bool = True) -> list[list[Call]]:
        """The calls that agree in `others`."""
        names, bundles = [each.name for each in others], defaultdict(list)
        for call in self.calls:
            if call.cells and (self.requests[call] is not None or not within_request):
                bundles[self.requests[call] if within_request else None, *map(call.value, names)].append(call)
        return list(bundles.values())

    def _differing(self, each: Field, others: Iterable[Field], within_request: bool = True) -> list[tuple[Call, Call]]:
        return [
            pair
            for calls in self.bundles(others, within_request)
            for pair in combinations(list({call.value(each.name): call for call in calls}.values())[:5], 2)
        ]

    def _tells_apart(self, text: Field, codes: list[Field], reference: Field | None) -> bool:
        """Whether a text says which operation this is, or is only wording that a model may change on a repeat."""
        if self._say_only_where(codes) and not any(map(self._is_text, codes)):
            return True
        is_enough = reference is not None or sum(not self._is_place(each) for each in codes) >= 2
        if self._is_remark(text) and is_enough:
            return False
        if pairs := self._differing(text, codes):
            is_usual = len(pairs) > max(len(self.bundles(codes)) / 2, 5)
            is_label = self._is_named(text, words.LABEL)
            return is_usual or is_label or any(self._are_two_things(text.name, *pair) for pair in pairs)
        return reference is None

    def _are_two_things(self, text: str, one: Call, other: Call) -> bool:
        mentions = [words_in(call.value(text) or "") & self.codes for call in (one, other)]
        amount = self.target.column("amount") if self.target else None
        amounts = {row.value(amount.name) for call in (one, other) if amount and (row := self.effects.get(call))}
        asked, message = self.asks.fields.get(text), self.asks.messages.get(one)
        are_asked = asked and message and all(is_among(call, text, message, asked.field) for call in (one, other))
        return (all(mentions) and mentions[0] != mentions[1]) or len(amounts) > 1 or bool(are_asked)


def is_recipient(each: Field, tool: str, target: Group | None, *other_names: str) -> bool:
    """The next message about an order may go to someone else. A payment is the same one, however its payee is spelt."""
    if tool not in words.SENDS or tool in words.ONCE or (target and target.column("amount")):
        return False
    names = [words.leaf_of(name) for name in (each.name, *other_names)]
    if each.is_like(_ADDRESS):
        return not any(name in words.SENDER for name in names)
    return each.is_code and any(name in words.RECIPIENT for name in names)


def words_in(text: str) -> set[str]:
    return set(re.findall(r"\w[\w@.-]*\w", text))
