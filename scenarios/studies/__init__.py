"""The experiments of the two papers."""

from .balkanski_zhu import balkanski_zhu
from .findings import Chart, Findings
from .hossain_shah import hossain_shah

STUDIES = {
    "hossain-shah": "Moves and the price of anarchy against n, d, p, the strategic share and q",
    "balkanski-zhu": "Consistency against robustness, advice error, and learning from samples",
}

__all__ = ["STUDIES", "Chart", "Findings", "balkanski_zhu", "hossain_shah"]
