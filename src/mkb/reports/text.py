"""Formats times, speedups, shares and counts for people to read."""

MISSING = "-"
ON_ESTIMATES = (
    "Cycles and speedups are estimated from a model of the core. Nothing was timed, and a real core may differ."
)
ON_LIMITS = (
    "The limit counts the work of an operator's definition. A share above 100% means that the kernel does less, "
    "as Winograd's method does, or that the machine was busier while the limit was measured."
)


def duration(microseconds: float | None) -> str:
    if microseconds is None:
        return MISSING
    if microseconds < 1000:
        return f"{microseconds:.1f} us"
    return f"{microseconds / 1000:.2f} ms"


def cost(microseconds: float | None, cycles: int | None) -> str:
    """Returns a time or, from a simulated core, the cycles that take its place."""
    return duration(microseconds) if cycles is None else f"{cycles:,} cycles"


def speedup(ratio: float | None, interval: tuple[float, float] | None = None, *, estimated: bool = False) -> str:
    if ratio is None:
        return MISSING
    digits = 2 if ratio >= 0.1 else 4
    ends = f" ({interval[0]:.{digits}f} to {interval[1]:.{digits}f})" if interval else ""
    return f"{ratio:.{digits}f}x{ends}" + " (estimated)" * estimated


def percent(share: float | None) -> str:
    return MISSING if share is None else f"{share:.1%}"


def errors(share: float | None, baseline_share: float | None) -> str:
    """Returns a kernel's worst error as a share of the tolerance, with the baseline's in brackets."""
    return _share(share) + (f" ({_share(baseline_share)})" if baseline_share is not None else "")


def _share(share: float | None) -> str:
    return "over 1000%" if (share or 0) > 10 else percent(share)


def dollars(amount: float | None) -> str:
    return "unknown" if amount is None else f"${amount:,.{4 if 0 < amount < 0.1 else 2}f}"


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def shortened(prose: str, length: int) -> str:
    line = " ".join(prose.split())
    return line if len(line) <= length else line[: length - 3].rstrip() + "..."
