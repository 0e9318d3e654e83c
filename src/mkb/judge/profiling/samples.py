"""What a kernel's worker saw of where the kernel was. native/worker/sampler.hpp writes it."""

import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mkb.compiler.listing import Listing
from mkb.errors import Fault
from mkb.targets.observation import OperatorRun, read_profile
from mkb.targets.wire import Reader


class Spot(NamedTuple):
    # An index into the listing: the instruction that was next, or the call that led into `library`. None if unknown.
    instruction: int | None
    library: str  # Empty for the kernel's own code.


@dataclass(frozen=True)
class Samples:
    counts: Counter[Spot]
    commands: Sequence[Sequence[OperatorRun]]  # In the mnn form, those of a few runs.


def read_samples(reports: Sequence[bytes], listing: Listing) -> Samples | None:
    """Returns None if a report is damaged. A kernel can write there, so that is no fault of the device's."""
    addresses, counts, commands = [each.address for each in listing.instructions], Counter[Spot](), []
    try:
        for reader in map(Reader, reports):
            for _ in range(reader.integer()):
                index, library = bisect.bisect_right(addresses, reader.integer()) - 1, reader.text()
                counts[Spot(index if index >= 0 else None, library)] += reader.integer()
            commands.append(read_profile(reader))
    except Fault:
        return None
    return Samples(+counts, commands)
