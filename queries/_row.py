"""Where a source's fields are in its stored rows, under whichever of their names."""

from collections.abc import Collection

from reconcile._config import Source
from reconcile._database import literal, pointer
from reconcile._schema import plain_name
from reconcile.queries._fields import Field, is_list, split_field, value_at


class Row:
    """Each row is parsed once, for all the columns that are asked of it."""

    def __init__(self, source: Source, held: Collection[str]) -> None:
        self.source, self.held = source, sorted(held)
        self.columns: list[str] = []

    def has(self, name: str) -> bool:
        return self.source.finds(name, self.held)

    def locate(self, field: str, is_amount: bool = False) -> Field:
        found = [self._locate(each, is_amount) for each in self.source.spellings(field)]
        if len(found) == 1:
            return found[0]
        lists = [path.partition("[]") for _, path in found]
        texts = [value_at(cell, before) for (cell, _), (before, _, _) in zip(found, lists, strict=True)]
        return _first_filled(texts), "".join(lists[0][1:])

    def _locate(self, field: str, is_amount: bool) -> Field:
        column, path = split_field(field, self.held)
        names = list(dict.fromkeys([column, *(name for name in self.held if plain_name(name) == plain_name(column))]))
        self.columns += [name for name in names if name not in self.columns]
        cells = "amount_cells" if is_amount and self.source.decimal_mark == "," else "cells"
        return _first_filled([f"{cells}[{self.columns.index(name) + 1}]" for name in names]), path

    def beside(self, field: str) -> str:
        """The filled keys of what holds the field, as a list of `name` and `text`."""
        parent = field.rpartition(".")[0] if split_field(field, self.held)[1] else ""
        holder = value_at(*self.locate(parent)) if parent else "record"
        return f"filled_members({literal(parent and f'{parent}.')}, if_json({holder}))"

    def cells(self) -> str:
        """The columns that `locate` reads from."""
        record, wanted = "case when problem is null then record end", ", ".join(map(pointer, self.columns or ["time"]))
        cells = f"json_extract_string({record}, [{wanted}]) as cells"
        if self.source.decimal_mark != ",":
            return cells
        # Twice, because neighbours in a list share the comma between them.
        return f"{cells}, json_extract_string(padded_numbers(padded_numbers({record})), [{wanted}]) as amount_cells"

    def argument(self, name: str, field: str) -> str:
        """What stands for a list argument is a list too."""
        return value_at(*self.locate(f"{field}[]" if is_list(name) and not is_list(field) else field))


def _first_filled(texts: list[str]) -> str:
    """An export may keep the old column, blank."""
    filled = [f"nullif({text}, '')" for text in texts[:-1]]
    return f"coalesce({', '.join([*filled, texts[-1]])})"
