"""An audit as a console or a notebook shows it."""

import textwrap
from collections.abc import Sequence

from ...support.figures import clipped, counted
from ...support.printout import Bullets, Heading, Part, Printout, Table
from ..computed.evidence import Evidence
from ..computed.motives import ACCURATE
from .assumptions import assumptions
from .comparison import MAIN, caption, comparison, in_brief, key, other_losses
from .findings import findings
from .headline import headline, sentences
from .terms import baseline, in_prose

_LONGEST_NAME = 25


def printout(audit: Evidence) -> Printout:
    """The headline, the findings, the comparison and the assumptions."""
    parts: list[Part] = []
    for question, answer in findings(audit).items():
        parts += [Heading(question), f"  {answer}"]
    parts += [Heading(caption(audit)), *_tables(audit), Heading(), "  " + " ".join(key(audit))]
    notes = assumptions(audit, bounds=audit.result is None)  # or else the findings give them
    parts += [Heading("Assumptions"), Bullets(notes)]
    finding = sentences(audit)[0]
    return Printout(headline(audit), parts, wrap=True, finding=finding, about=_about(audit))


def _about(audit: Evidence) -> list[tuple[str, str]]:
    """The rule, the population and the bounds that the headline's first figure rests on."""
    options, agents = audit.options, counted(len(audit.table.people), "agent")
    return [
        ("rule", in_prose(audit, baseline(audit))),
        ("population", f"{agents} wanting {options.motive} predictions"),
        ("bounds", options.allowed if options.motive == ACCURATE else options.allowed_by_motive),
    ]


def _tables(audit: Evidence) -> list[Part]:
    """The comparison in briefer words than the page's, and in two tables if one is too wide."""
    rows = [
        row | {"Rule": clipped(row["Rule"], _LONGEST_NAME), "Game": in_brief(verdict)}
        for row, verdict in zip(comparison(audit), audit.mechanisms.values(), strict=True)
    ]

    def table(headings: Sequence[str], width: int) -> Table:
        cells = [[row[heading] for heading in headings] for row in rows]
        return Table([textwrap.fill(heading, width) for heading in headings], cells)

    main = table([*MAIN, "Game"], 9)
    if not (other_losses(audit) or audit.options.held_out):
        return [main]
    more = [heading for heading in rows[0] if heading not in (*MAIN, "Guarantee", "Game")]
    return [main, Heading(), table(["Rule", *more], 22)]
