"""Decides which of a team's kernels stands on a task, so that sending code again is no way to a luckier figure.

Code gets one figure, ever. Other code replaces it only by being clearly faster twice: in its author's evaluation, and
in a recheck. Its own figure then comes from a second recheck, which had no part in choosing it, and counts whether it
is high or low. Each challenge that fails raises the margin for the next, so that many tries do not add up to a win.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mkb.farm.boards.tables import RECHECK_TRIES, ResultRow

_MARGIN, _MARGIN_STEP, _MOST_STEPS = 0.03, 0.01, 7
_NOISY_MARGIN = 0.15
_UNCERTAINTY = 0.01  # Stands in for the interval, which a time with no baseline lacks.
_FIGURES = ("kernel_us", "speedup", "low", "high", "share_of_limit")


def merit(result: ResultRow) -> tuple[float, float, int]:
    """Returns a key that sorts correct kernels from slowest to fastest. Of equal results, the earlier is better."""
    return result.speedup or 0, -(result.kernel_us or 0), -result.job


@dataclass(frozen=True)
class Succession:
    """One team's results on one task and board, oldest first."""

    results: Sequence[ResultRow]
    code_of: Callable[[ResultRow], str]  # Equal for the same code under other comments, layout or names.

    def settle(self, *, closed: bool) -> tuple[ResultRow | None, ResultRow | None]:
        """Weighs the new rechecks. Returns the result that stands, and the result that needs a recheck."""
        for recheck in self._with("due"):
            self._weigh(recheck)
        standing, challenger = self._standing(), self._challenger()
        if closed:  # There can be no recheck.
            return challenger or standing, None
        if challenger and not standing:  # A noisy first figure counts while its repeat is under way.
            noisy = (each for each in self._correct() if each.is_recheck and each.source == challenger.source)
            standing = next(noisy, None)
        return standing, challenger

    def _with(self, *decisions: str, after: ResultRow | None = None) -> list[ResultRow]:
        return [each for each in self.results if each.decision in decisions and (not after or each.job > after.job)]

    def _correct(self) -> list[ResultRow]:
        # A kernel that is right only on some inputs is not right.
        disproved = {each.source for each in self.results if each.status == "wrong_result"}
        return [each for each in self.results if each.status == "correct" and each.source not in disproved]

    def _standing(self) -> ResultRow | None:
        return next((each for each in reversed(self._correct()) if each.decision == "stands"), None)

    def _confirmed(self, standing: ResultRow | None) -> set[str]:
        return {each.source for each in self._with("confirms", after=standing)}

    def _weigh(self, recheck: ResultRow) -> None:
        standing = self._standing()
        if recheck.status != "correct":
            recheck.decision = "misses"
        elif not standing or recheck.source in self._confirmed(standing):
            self._hold_to_withdrawn(recheck)
            recheck.decision = "stands"
        elif _is_clearly_faster(recheck, standing, len(self._with("misses", after=standing))):
            recheck.decision = "confirms"
            claims = [each for each in self.results if each.source == recheck.source and not each.is_recheck]
            for claim in claims[-1:]:
                claim.rechecks_left = RECHECK_TRIES
        else:
            recheck.decision = "misses"

    def _hold_to_withdrawn(self, recheck: ResultRow) -> None:
        """Gives a recheck the figures of a disproved kernel that it only just beats.

        Otherwise a team could disprove its own kernel whenever it wanted another draw.
        """
        correct = {each.job for each in self._correct()}
        withdrawn = [each for each in self._with("stands") if each.job not in correct]
        best = max(withdrawn, key=merit, default=None)
        if best and merit(recheck) > merit(best) and not _is_clearly_faster(recheck, best, len(withdrawn)):
            for name in _FIGURES:
                setattr(recheck, name, getattr(best, name))

    def _challenger(self) -> ResultRow | None:
        standing = self._standing()
        confirmed, misses = self._confirmed(standing), len(self._with("misses", after=standing))
        hopeful = [
            claim
            for claim in self._correct()
            if claim.rechecks_left > 0
            and (not standing or claim.source in confirmed or _is_clearly_faster(claim, standing, misses))
        ]
        measured = {self.code_of(each) for each in self._with("stands", "misses")} if hopeful else set()
        # A kernel whose rechecks have begun goes first.
        hopeful.sort(key=lambda each: (each.source in confirmed, -each.rechecks_left, merit(each)), reverse=True)
        return next((claim for claim in hopeful if self.code_of(claim) not in measured), None)


def _is_clearly_faster(new: ResultRow, old: ResultRow, misses: int) -> bool:
    margin = (_NOISY_MARGIN if new.noisy or old.noisy else _MARGIN) + _MARGIN_STEP * min(misses, _MOST_STEPS)
    if new.speedup or old.speedup:
        return (new.low or 0) > (old.high or 0) * (1 + margin)
    return (new.kernel_us or 0) * (1 + margin + 2 * _UNCERTAINTY) < (old.kernel_us or 0)
