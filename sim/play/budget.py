"""How long one call of `run` may play. Work is counted, not timed, so that results repeat."""

from ...games.board import TakesTurns, offers
from ...support.checks import whole_number
from .loop import TurnLoop

#: The default budget in rounds, and the work that it runs on to where the game has a potential.
MAX_ROUNDS = 20_000
MAX_WORK = 1e10

# Work is in rough nanoseconds of an ordinary core.
_STEP, _SINGLE_TURN, _RECORDING, _SOLVER_FIT = 25_000, 20_000, 50, 5_000_000
#: What a move adds if the board refits for it, and is called from Python to do so.
_SINGLE_REFIT = 150_000


def _work(loop: TurnLoop) -> float:
    board, work = loop.board, loop.work
    rows, features = board.setting.x.shape
    look = features + 10
    refit = 2500 + rows * look**2 / 3 if offers(board, TakesTurns) else _SOLVER_FIT
    update, moves = getattr(board, "move_work", None), loop.recorder.count
    return float(
        work.steps * (_STEP + 5 * rows)
        + work.single_turns * _SINGLE_TURN
        + work.kernel_turns * look
        + moves * (_RECORDING + (update or refit))
        + (0 if update else min(moves, work.single_turns) * _SINGLE_REFIT)
    )


class Budget:
    """At most `max_rounds` rounds. If that is None, `MAX_ROUNDS`, and more if it `may_run_on`."""

    def __init__(self, max_rounds: int | None, may_run_on: bool) -> None:
        self._left = MAX_ROUNDS if max_rounds is None else whole_number(max_rounds, "max_rounds", 0)
        self._may_run_on = may_run_on and max_rounds is None
        self._loop: TurnLoop | None = None
        #: The work charged so far, less all that the present phase has done.
        self._other_work = 0.0
        self._has_potential: bool | None = None

    def rounds_left(self, loop: TurnLoop) -> int:
        """How many more rounds `loop` may play, as things stand."""
        if self._may_run_on and loop is not self._loop:
            self._other_work += (_work(self._loop) if self._loop else 0.0) - _work(loop)
            self._loop, self._has_potential = loop, None
        if self._left > 0 or not self._may_run_on:
            return self._left
        if self._other_work + _work(loop) < MAX_WORK and self._converges(loop):
            return MAX_ROUNDS
        return 0 if loop.between_rounds else 1

    def charge(self, rounds: int) -> None:
        """Take rounds that were just played off the budget."""
        self._left -= rounds

    def _converges(self, loop: TurnLoop) -> bool:
        if self._has_potential is None:
            self._has_potential = loop.match.potential(loop.board) is not None
        steady = loop.work.one_at_a_time and not loop.referee.cycle
        return self._has_potential and steady and loop.referee.predictable()
