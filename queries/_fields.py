"""Compiles a field of the configuration, such as `payload.items[].sku`, into SQL."""

from collections.abc import Callable, Collection

from reconcile._database import pointer
from reconcile._schema import cuts, plain_name

Field = tuple[str, str]
"""The SQL of a document, and a path into it."""


def split_field(field: str, columns: Collection[str]) -> tuple[str, str]:
    """The column in which `field` starts, and the path from there on. An exact name wins."""
    names = set(map(plain_name, columns))
    column, rest = next((cut for cut in cuts(field) if plain_name(cut[0]) in names), cuts(field)[-1])
    return column, rest.removeprefix(".")


def is_list(path: str) -> bool:
    return "[]" in path


def values_at(document: str, path: str, depth: int = 0) -> str:
    """The list of texts at `path`: one for each element where it has `[]`, else just one."""
    before, found, after = path.partition("[]")
    if not found:
        return f"[{_text_at(document, path)}]"
    element = f"element_{depth}"
    inner = values_at(element, after.removeprefix("."), depth + 1)
    return f"flatten([{inner} for {element} in elements_of({_text_at(document, before)})])"


def value_at(document: str, path: str) -> str:
    """One text; several elements make one value, whatever their order."""
    return f"as_one_value({values_at(document, path)})" if is_list(path) else _text_at(document, path)


def holders(document: str, path: str) -> list[str]:
    """The texts that `path` goes into, as far as its first list."""
    before, found, _ = path.partition("[]")
    steps = before.split(".") if before else []
    return [_text_at(document, ".".join(steps[:depth])) for depth in range(len(steps) + bool(found))]


def for_each_element(
    leading: list[Field], following: list[Field], entry: Callable[[list[Field]], str], depth: int = 0
) -> str:
    """A list of `entry` for each element of the `leading` fields' lists. Lists side by side are read in step."""
    if not any(is_list(path) for _, path in leading):
        return f"[{entry([*leading, *following])}]"
    lists: list[str] = []

    def entered(document: str, path: str) -> Field:
        before, found, after = path.partition("[]")
        if not found:
            return document, path
        lists.append(f"elements_of({_text_at(document, before)})")
        return f"zipped_{depth}[{len(lists)}]", after.removeprefix(".")

    leading, following = ([entered(*field) for field in fields] for fields in (leading, following))
    inner = for_each_element(leading, following, entry, depth + 1)
    return f"coalesce(flatten([{inner} for zipped_{depth} in list_zip({', '.join(lists)})]), [])"


def _text_at(document: str, path: str) -> str:
    # Each step gives text, which is how a path goes on into JSON that a string holds.
    if not path:
        return document
    first, _, rest = path.partition(".")
    whole = f"member_of({document}, {pointer(path)})"
    return f"coalesce({_text_at(f'member_of({document}, {pointer(first)})', rest)}, {whole})" if rest else whole
