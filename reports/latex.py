"""LaTeX: a sweep's summary as a table, and text that stays text."""

import math
import re
import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..scenarios.sweeps import Results
from ..scenarios.sweeps.printout import other_equilibria, scales_of, shown_measures
from ..scenarios.sweeps.rows import GAME, RESULT
from ..support.figures import capitalised
from .plots.style import in_words
from .plots.sweeps import measure_words, notes_on_runs, summary_table

if TYPE_CHECKING:
    import pandas as pd

_MATHEMATICS = {"−": "-", "≤": r"\le", "≥": r"\ge", "∞": r"\infty", "ℓ": r"\ell", "ς": r"\varsigma"}
#: The characters that LaTeX acts on or prints as others, and those that pdfLaTeX lacks.
_ESCAPES = {
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # which a row's `\\` would take as its own
    **{sign: f"${command}$" for sign, command in _MATHEMATICS.items()},
    **{
        letter: f"$\\{unicodedata.name(letter).split()[-1].lower().replace('lamda', 'lambda')}$"
        for letter in "αβγδεζηθικλμνξπρστυφχψω"
    },
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "`": r"\textasciigrave{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
}
_ENDINGS = {"cycle": "cycled", "rest": "at rest", "budget": "cut short", "error": "failed"}


def escaped(text: str) -> str:
    """LaTeX that prints `text` as it is, on one line."""
    text = "".join(_ESCAPES.get(sign, sign if sign.isprintable() else " ") for sign in text)
    return re.sub(r"([-',])(?=\1)", r"\1{}", text)  # or TeX would join the pair into one sign


def latex_table(summary: "pd.DataFrame | Results", measures: str | Sequence[str] = ()) -> str:
    """A sweep's summary as a LaTeX table, with each mean and its 95% interval in one cell.

    Runs that failed or did not settle are counted in columns of their own. The caption gives the
    scale and the bounds. The table needs no package.

    Args:
        summary: A sweep's `Results`, their `summary` or `differences`, or some rows of those.
        measures: The measures to show, such as "ratio". By default the printout's first, or
            all that your own function returned in a dict.

    Returns:
        The text of a `table` environment.
    """
    import pandas as pd

    table = (
        summary_table(summary) if isinstance(summary, Results | pd.DataFrame) else pd.DataFrame()
    )
    if not ({"runs", "error"} <= {*table} and len(table)):
        raise ValueError("give a sweep's Results, or some rows of its summary with all the columns")
    kind = GAME if "searched" in table else RESULT if "risk_name" in table else ""
    names = [measures] if isinstance(measures, str) else [*measures]
    names = names or shown_measures(table, kind)[: 1 if kind else None]
    known = [name for name in table if f"{name}_low" in table]
    if unknown := [name for name in names if name not in known]:
        raise ValueError(f"the summary has no measure {unknown[0]!r}; it has {known}")
    keys = list(table.columns[: list(table.columns).index("runs")])
    columns = [(in_words(key), [escaped(str(value)) for value in table[key]]) for key in keys]
    notes = ["Means over the runs that did not fail, with 95% intervals."]
    for topic, texts in _conditions(table, kind).items():
        if len(distinct := [*dict.fromkeys(texts)]) > 1:
            columns.append((topic, [f"({distinct.index(text) + 1})" for text in texts]))
            notes += [f"{capitalised(topic)} ({k}): {text}" for k, text in enumerate(distinct, 1)]
        else:
            notes += distinct
    align = "l" * len(columns)
    counts = {"runs": "runs"} | {key: words for key, words in _ENDINGS.items() if table[key].any()}
    columns += [(words, [f"{count:,}" for count in table[key]]) for key, words in counts.items()]
    for name in names:
        ends = (table[name + end] for end in ("", "_low", "_high"))
        columns.append((measure_words(table, name), [*map(_cell, *ends)]))
    notes += notes_on_runs(table)
    if kind == GAME and table["searched"].any():
        notes.append(f"Of the equilibria, {table['searched'].sum():,} rest on a search: no proof.")
    if isinstance(summary, Results):
        notes += other_equilibria(summary._rows.about.get("many equilibria", []))
    head, *rows = zip(*([escaped(name), *cells] for name, cells in columns), strict=True)
    lines = [
        *(r"\begin{table}", r"\centering"),
        rf"\caption{{{escaped(' '.join(filter(None, notes)))}}}",
        rf"\begin{{tabular}}{{{align.ljust(len(columns), 'r')}}}",
        *(r"\hline", " & ".join(head) + r" \\", r"\hline"),
        *(" & ".join(row) + r" \\" for row in rows),
        *(r"\hline", r"\end{tabular}", r"\end{table}"),
    ]
    return "\n".join(lines) + "\n"


def _conditions(table: "pd.DataFrame", kind: str) -> dict[str, list[str]]:
    """Each row's scale and bounds, as sentences. One whose runs all failed goes with the others."""
    found = {"scale": scales_of(table)} if kind else {}
    if kind == GAME and "bounds" in table and (known := [*filter(None, table["bounds"])]):
        found["reports"] = [f"Bounds: {text or known[0]}." for text in table["bounds"]]
    return found


def _cell(mean: float, low: float, high: float) -> str:
    """A mean with its interval, to the second digit of the interval's half width."""
    if not math.isfinite(mean):
        return "--" if math.isnan(mean) else rf"${'-' * (mean < 0)}\infty$"
    half = (high - low) / 2
    exact = not half > 1e-12 * abs(mean)  # it is all rounding, or there is no interval
    unit = (abs(mean) / 100 or 10) if exact else half  # so that an exact mean has four digits
    places = 1 - math.floor(math.log10(unit))
    size = math.floor(math.log10(max(abs(mean), unit)))
    power = 0 if -4 <= size < 6 else size

    def digits(value: float) -> str:
        return f"{round(value, places) / 10**power + 0.0:.{max(places + power, 0)}f}"

    if math.isnan(half):
        text = digits(mean)
    elif exact or math.isclose(high - mean, half, rel_tol=1e-3):
        text = rf"{digits(mean)} \pm {0 if exact else digits(half)}"
    else:
        text = rf"{digits(mean)}\ [{digits(low)}, {digits(high)}]"
    return rf"$({text}) \times 10^{{{power}}}$" if power else f"${text}$"
