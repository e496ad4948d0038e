"""Which of a table's columns the options name, and for what."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from .cells import caseless, quoted_list
from .columns import matching, resolve
from .problems import Problems
from .rows import TOTAL

#: The options that take the place of `label` in a wide table, and those that each rules out.
WIDE = {
    "agent_columns": ("features", "agent"),
    "item_columns": ("features",),
    "ballot_columns": ("features", "item"),
}
_SINGLE = ("label", "agent", "weight")


@dataclass(frozen=True)
class Roles:
    """Columns as the table spells them. The option `kind` named the `labels`: one, unless wide."""

    kind: str
    labels: list[str]
    agent: str | None
    items: list[str]
    weight: str | None
    features: list[str]
    exclude: list[str]

    @property
    def names(self) -> list[str]:
        """The columns that hold names, and not numbers."""
        return [*filter(None, [self.agent]), *self.items]

    @property
    def besides_labels(self) -> dict[str, str]:
        """The role of each column that has one, other than label or feature."""
        items = [(name, "item") for name in self.items]
        roles = [(self.agent, "agent"), *items, (self.weight, "weight")]
        return {name: role for name, role in roles if name}


def as_texts(option: object) -> list[str]:
    """An option's names or values, as text. A single one need not be in a list."""
    if option is None:
        return []
    many = isinstance(option, Iterable) and not isinstance(option, str)
    return [str(name) for name in option] if many else [str(option)]  # type: ignore[attr-defined]


def checked_options(options: Mapping[str, object]) -> dict[str, list[str]]:
    """The names that each option gives, once the options are known to go together."""
    for role in _SINGLE:
        if isinstance(name := options[role], Iterable) and not isinstance(name, str):
            kind = type(name).__name__
            raise ValueError(f"`{role}` must be the name of one column, as text, not {kind}.")
    given = {option: as_texts(names) for option, names in options.items()}
    if not (kinds := [option for option in ("label", *WIDE) if given[option]]):
        raise ValueError(
            "`label` must name the column that agents report. If there is one for each agent, item"
            " or project, name them in `agent_columns`, `item_columns` or `ballot_columns`."
        )
    for other in *kinds[1:], *WIDE.get(kinds[0], ()):
        if given[other]:
            raise ValueError(f"give `{kinds[0]}` or `{other}`, not both.")
    if given["item"] and given["features"]:
        raise ValueError("give `item` or `features`, not both: shared items replace features.")
    return given


def asked_for(given: Mapping[str, list[str]]) -> list[str]:
    """Every name and pattern that a header may hold, with a label first."""
    names = [name for names in given.values() for name in names]
    return names + [part for name in names if "," in name for part in name.split(",")]


def find_roles(header: list[str], given: Mapping[str, list[str]], problems: Problems) -> Roles:
    """Look the options up in the header. Without its roles, nothing can be said of a table."""
    kind = next(option for option in ("label", *WIDE) if given[option])
    found: dict[str, list[str]] = {}
    lacking = False
    for option in "agent", "item", "weight", "features", "exclude", kind:
        taken = {name for names in found.values() for name in names}
        free = [name for name in header if name not in taken and not TOTAL.fullmatch(name)]
        found[option], count = [], len(problems)
        for name in given[option]:
            with problems.noting():
                found[option] += _columns(name, header, option, free)
        found[option] = list(dict.fromkeys(found[option]))
        lacking |= len(problems) > count and option not in ("features", "exclude")
    features, exclude, count = found.pop("features"), found.pop("exclude"), len(problems)
    used = [name for names in found.values() for name in names]
    if len(set(used)) < len(used):
        problems.append(f"`{kind}`, `agent`, `item` and `weight` must name different columns.")
    for label in sorted(set(found[kind]) & {*features, *exclude}):
        problems.append(f"{label!r} is the label, so it cannot be in `features` or `exclude`.")
    if kind in WIDE and len(found[kind]) == 1 and not lacking:
        problems.append(f"`{kind}` must name two columns or more, not only {found[kind][0]!r}.")
    if lacking or len(problems) > count:
        problems.refuse()
    agent, weight = (next(iter(found[role]), None) for role in ("agent", "weight"))
    return Roles(kind, found[kind], agent, found["item"], weight, features, exclude)


def _columns(name: str, header: list[str], option: str, free: list[str]) -> list[str]:
    """The column `name`, those between its commas, or the `free` ones that fit its pattern."""
    if option not in ("item", *WIDE) or caseless(name) in map(caseless, header):
        return [resolve(name, header, option)]
    if "," in name:
        return [found for part in name.split(",") for found in _columns(part, header, option, free)]
    if option == "item" or "*" not in name:
        return [resolve(name, header, option)]
    if not (columns := matching(name, free)):
        raise ValueError(
            f"`{option}`: no column matches {name!r}. The columns are {quoted_list(header, 30)}."
        )
    return columns
