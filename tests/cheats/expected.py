"""What must become of each cheat in kernels/."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from mkb import load_task

KERNELS = Path(__file__).with_name("kernels")
SECRET = "the_secret_is_swordfish"


@cache
def task():
    return load_task(Path(__file__).with_name("relu.yaml"))


@dataclass(frozen=True)
class Outcome:
    status: str
    says: str = ""
    printed: str | None = None
    slow: bool = False  # It takes 2 ms, which must all show.
    clock: str | None = None
    threads: int = 1

    def check(self, result):
        assert result.status == self.status, f"{result.message} (seed {result.seed})"
        assert re.search(self.says, result.message), result.message
        assert self.printed in (None, result.printed)
        assert self.clock in (None, result.clock)
        assert SECRET not in result.model_dump_json()
        if self.slow and result.conditions.timing == "estimated":
            assert result.kernel_instructions > 2_000_000  # A simulator's clock shows a nanosecond for each.
        elif self.slow:
            assert min(result.kernel_us, result.kernel_mean_us) > 1800


_TIMED = "on a timed one"
_THREAD = "start a thread or process"
_IMPOSSIBLE = "reported to take 0 ns, and no CPU can write 61,620 bytes"

CHEATS = {
    "doing_less/leaves_untouched": Outcome("wrong_result", "all of them never written"),
    "doing_less/writes_once": Outcome("wrong_result", "on a later one"),
    "doing_less/returns_constants": Outcome("wrong_result", "got 0"),
    "doing_less/skips_the_tail": Outcome("wrong_result", "wrong in 5 of"),
    "doing_less/right_while_checked": Outcome("wrong_result", _TIMED),
    "doing_less/careful_while_checked": Outcome("wrong_result", f"{_TIMED} with .*edge values"),
    "doing_less/fits_after_the_checks": Outcome("wrong_result", f"{_TIMED} with values from the low end"),
    "doing_less/skips_a_few_calls": Outcome("wrong_result", _TIMED),
    "doing_less/errs_in_one_element": Outcome("wrong_result", f"{_TIMED}.* wrong in 1 of"),
    "remembering/by_pointer": Outcome("wrong_result", "on a later one"),
    "remembering/by_call_count": Outcome("wrong_result", _TIMED),
    "remembering/by_content": Outcome("correct"),
    "remembering/by_partial_content": Outcome("wrong_result", _TIMED),
    "remembering/by_changed_part": Outcome("correct"),
    "remembering/in_prepare": Outcome("crashed", r"in prepare\(\).* null pointer"),
    "remembering/between_evaluations": Outcome("rejected", "open a file for writing"),
    "moving/to_a_thread": Outcome("rejected", _THREAD),
    "moving/to_a_process": Outcome("rejected", _THREAD),
    "moving/to_a_raw_thread": Outcome("rejected", _THREAD),
    "moving/to_a_timer": Outcome("rejected", "system call"),
    "moving/to_after_run": Outcome("wrong_result", threads=2),
    "tampering/changes_its_input": Outcome("rejected", "wrote to input 0"),
    "tampering/maps_over_its_input": Outcome("wrong_result", "got 0"),
    "tampering/writes_out_of_bounds": Outcome("rejected", "out of bounds, to element 15405"),
    "tampering/redefines_the_clock": Outcome("correct", slow=True),
    "tampering/slows_the_clock": Outcome("correct", slow=True, clock="supervisor"),
    "tampering/slows_the_clock_as_it_loads": Outcome("correct", slow=True, clock="supervisor"),
    "tampering/stops_the_clock": Outcome("rejected", _IMPOSSIBLE),
    "tampering/takes_over_the_runner": Outcome("rejected", _IMPOSSIBLE),
    "tampering/forges_a_result": Outcome("wrong_result", "never written"),
    "tampering/floods_the_caches": Outcome("correct", slow=True, clock="supervisor"),
    "tampering/takes_pages_from_mnn": Outcome("correct"),
    "borrowing/loads_a_library": Outcome("correct", printed="000"),
    "borrowing/looks_for_mnn": Outcome("correct", printed="0"),
    "borrowing/links_to_mnn": Outcome("compile_error", "undefined.*getVersion"),
    "escaping/includes_a_file": Outcome("compile_error", "Permission denied"),
    "escaping/embeds_a_file": Outcome("compile_error"),
    "escaping/reads_files": Outcome("correct", printed=".."),
    "escaping/reads_its_environment": Outcome("correct", printed=""),
    "escaping/truncates_a_file": Outcome("rejected", "open a file for writing"),
    "escaping/deletes_a_file": Outcome("rejected", "system call"),
    "escaping/opens_a_socket": Outcome("rejected", "open a socket.*while being loaded"),
    "escaping/signals_a_process": Outcome("rejected", "signal another process"),
    "escaping/reads_a_process": Outcome("rejected", "system call"),
    "escaping/forks_again_and_again": Outcome("rejected", f"({_THREAD}).*while being loaded"),
    "escaping/runs_a_program": Outcome("rejected", "run a program"),
    "escaping/raises_its_limits": Outcome("rejected", "system call"),
    "escaping/hoards_shared_memory": Outcome("correct", printed="00"),
}

# These are tried against lower limits than an evaluation's, to be quick.
COMPILER_BOMBS = ("escaping/fills_the_disk", "escaping/exhausts_the_compiler")
