"""Which row is the header, and which column a name means."""

from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from typing import NamedTuple

from .cells import UNCALCULATED, YES_NO, Cell, caseless, is_number, quoted_list, tidy
from .limits import LIMITS, check_limit

#: The header is looked for among this many rows.
HEAD = 100


class Header(NamedTuple):
    """A row that could be the header. The likelier of two compares as greater."""

    found: int  # how many of the names asked for it holds
    numeric: bool  # whether there is a number, a yes or a no below the label
    support: int  # its names, times the rows below it that have its length
    above: int  # minus its position, so that the first of two equals wins


def find_header(head: Sequence[Sequence[Cell]], asked: Sequence[str]) -> Header:
    """The likeliest header among the first rows. `asked` holds the names given, label first."""
    keys = [caseless(name) for name in asked]
    best = Header(0, False, 0, 0)
    for i, row in enumerate(head):
        row, below = row[: LIMITS["columns"] + 1], head[i + 1 :]
        names = [caseless(cell) for cell in row]
        place = {caseless(name): j for j, name in enumerate(distinct(row))}
        place |= {name: j for j, name in enumerate(names)}
        found = sum(key in place for key in keys)
        if found < best.found:
            continue
        j = place.get(keys[0])
        labels = [other[j] for other in below if j is not None and j < len(other)]
        if j is not None and labels[:1] == [row[j]] and not is_number(row[j]):
            continue  # the upper half of a header whose cells are merged
        numeric = any(
            is_number(cell) or cell == UNCALCULATED or caseless(cell) in YES_NO for cell in labels
        )
        alike = sum(len(other) == len(head[i]) for other in below)
        words = sum(
            bool(name.strip(",; ")) and (found > 0 or not is_number(name)) for name in set(names)
        )
        best = max(best, Header(found, numeric, words * (1 + alike), -i))
    return best


def column_names(header: Sequence[Cell]) -> list[str]:
    """The names in a header row, which ends at its last filled cell."""
    width = max((j + 1 for j, cell in enumerate(header) if tidy(cell)), default=0)
    if not width:
        raise ValueError("the table is empty. It needs a header row, and data below it.")
    check_limit(width, "columns")
    return distinct(header[:width])


def distinct(header: Sequence[Cell]) -> list[str]:
    """A name for each column. Repeats become `x (1)`, `x (2)`, and blanks `(column 3)`."""
    names = [tidy(cell) for cell in header]
    counts, taken = Counter(names), set(names)
    for j, name in enumerate(names):
        if not name:
            names[j] = f"(column {j + 1})"
        elif counts[name] > 1:
            k = 1
            while f"{name} ({k})" in taken:
                k += 1
            names[j] = f"{name} ({k})"
            taken.add(names[j])
    return names


def resolve(name: str, names: Sequence[str], option: str, kind: str = "column") -> str:
    """The one of `names` that `name`, given for `option`, means."""
    if tidy(name) in names:
        return tidy(name)
    key = caseless(name)
    keys = {other: caseless(other) for other in names}
    matches = [other for other in names if keys[other] == key]
    if f"{key} (2)" in keys.values():
        matches += [other for other in names if keys[other].startswith(f"{key} (")]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise ValueError(
            f"`{option}`: several {kind}s are named {name!r}. Choose {quoted_list(matches)}."
        )
    near = get_close_matches(key, keys.values(), 1, 0.65) or [k for k in keys.values() if key in k]
    hint = [f" Did you mean {other!r}?" for other in names if keys[other] in near[:1]]
    raise ValueError(
        f"`{option}`: there is no {kind} {name!r}.{''.join(hint[:1])} "
        f"The {kind}s are {quoted_list(names, 30)}."
    )
