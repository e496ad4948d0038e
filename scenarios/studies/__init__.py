"""The experiments of the two papers, and of the questions that they leave open."""

from .balkanski_zhu import balkanski_zhu
from .findings import Chart, Findings
from .hossain_shah import hossain_shah
from .open_questions import open_questions

STUDIES = {
    "hossain-shah": "Moves and the price of anarchy against n, d, p, the strategic share and q",
    "balkanski-zhu": "Consistency against robustness, advice error, and learning from samples",
    "open-questions": "Private labels, samples of a crowd, fees, learners, and Huber's threshold",
}

__all__ = ["STUDIES", "Chart", "Findings", "balkanski_zhu", "hossain_shah", "open_questions"]
