"""Numbers as a page shows them. templates/shared.js writes them the same way."""

import math
import re

from ..support.figures import figure

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
#: A name in quotes, which is left alone, or a number with an exponent.
_EXPONENT = re.compile(
    r"“[^”]*”|(?<!\w)'[^']*'|(?<![\w.])(?P<digits>\d+(\.\d+)?)e(?P<power>[-+]\d\d+)(?!\w)"
)


def number(value: float | None, digits: int = 4) -> str:
    """About `digits` significant digits, as in 1,235 and −0.02 and 6.4 × 10⁻¹⁷ and ∞."""
    if value is not None and math.isinf(value):
        return "∞" if value > 0 else "−∞"
    return typeset(figure(value, digits)).replace("-", "−")


def typeset(text: str) -> str:
    """A sentence written for a terminal, with powers of ten for its exponents."""

    def raised(found: re.Match[str]) -> str:
        if not found["power"]:
            return found[0]
        return f"{found['digits']} × 10{str(int(found['power'])).translate(_RAISED)}"

    return _EXPONENT.sub(raised, text).replace(" <= ", " ≤ ").replace(" >= ", " ≥ ")
