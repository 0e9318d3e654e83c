"""Describes a search of a kernel's tunables."""

from mkb.reports import text
from mkb.reports.tables import Table
from mkb.tuning.record import Attempt, Ending, Search
from mkb.tuning.tunables import as_literal, spelled

_NOT_BEGUN: dict[Ending, str] = {
    "no_tunables": "the kernel declares no tunable",
    "not_correct": "the kernel is not correct",
    "not_timed": "the target gives no speed",
    "too_noisy": "the timing was too rough to tell candidates apart",
}
_ENDINGS: dict[Ending, str] = {
    "exhausted": "none was left",
    "candidates": "the budget allowed no more",
    "seconds": "the time was up",
}


def search_table(search: Search, *, estimated: bool) -> Table:
    """Returns a row for the original values, and one for each candidate."""
    names = [each.name for each in search.tunables]
    rows = [(*(as_literal(each.value) for each in search.tunables), text.MISSING, "the original")]
    for each in search.tried:
        values = (as_literal(each.values[name]) for name in names)
        rows.append((*values, text.speedup(each.gain, each.interval), _outcome(each)))
    header = (*names, "estimated " * estimated + "gain over the best so far", "outcome")
    return Table(header, rows if search.tried else [], range(len(names) + 1))


def progress_line(attempt: Attempt, *, estimated: bool) -> str:
    gain = f", {text.speedup(attempt.gain, attempt.interval, estimated=estimated)}" if attempt.gain else ""
    return f"{spelled(attempt.values)}: {_outcome(attempt)}{gain}"


def conclusion(search: Search, *, estimated: bool) -> str:
    """Returns what the search chose, and why it ended."""
    if search.ended in _NOT_BEGUN:
        return f"Nothing was tuned, since {_NOT_BEGUN[search.ended]}."
    tried = f"Tuning tried {text.count(len(search.tried), 'candidate')}, until {_ENDINGS[search.ended]}."
    if not (fresh := search.confirmation):
        return f"{tried} None was faster beyond noise, so the original values stay."
    gain = text.speedup(fresh.gain, fresh.interval, estimated=estimated)
    if search.improved:
        return f"{tried} It chose {spelled(search.chosen)}: {gain} over the original values, checked afresh."
    why = text.shortened(fresh.problem, 200) if fresh.problem else gain
    return f"{tried} The best did not hold when it was checked afresh ({why}), so the original values stay."


def _outcome(attempt: Attempt) -> str:
    return attempt.outcome + (f" ({text.shortened(attempt.problem, 120)})" if attempt.problem else "")
