"""The experiments of the two papers."""

STUDIES = {
    "hossain-shah": "Moves and the price of anarchy against n, d, p, the strategic share and q",
    "balkanski-zhu": "Consistency against robustness, advice error, and learning from samples",
}
