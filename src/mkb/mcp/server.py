"""The tools as a client sees them, on standard input and output. A tool's docstring is what a model reads of it."""

import inspect
import itertools
import logging
import threading
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import anyio
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from mkb.errors import Fault, MkbError
from mkb.mcp.tools import Tools
from mkb.pipeline.evaluator import system_faults
from mkb.tuning.record import MAX_CANDIDATES, SearchBudget

TaskId = Annotated[str, Field(description="An id from list_tasks.")]
KernelId = Annotated[str, Field(description="The id that evaluate gave a kernel of this task.")]

_AT_ONCE = 16
_PROGRESS_S = 5

_log = logging.getLogger(__name__)


class Server:
    def __init__(self, tools: Tools) -> None:
        self._tools = tools
        self._working: set[int] = set()
        # Threads of their own, so that a queue of evaluations holds up neither look-ups nor the SDK's reading.
        self._reading, self._judging = anyio.CapacityLimiter(_AT_ONCE), anyio.CapacityLimiter(_AT_ONCE)

    @property
    def is_busy(self) -> bool:
        """Whether a call is still at work, as it can be after its client has left."""
        return bool(self._working)

    def serve(self) -> None:
        """Serves until standard input closes. Meanwhile the SDK diverts all other output to standard error."""
        instructions = Path(__file__).with_name("instructions.md").read_text()
        server = MCPServer("mkb", instructions=instructions, version=version("mobilekernelbench"), log_level=None)
        reading = (self.list_tasks, self.show_task, self.starter, self.look_up, self.show_kernel)
        judging = (self.baseline, self.evaluate, self.evaluate_files, self.compare, self.examine, self.tune)
        for tool in (*reading, *judging):
            hints = ToolAnnotations(read_only_hint=tool in reading, destructive_hint=False, open_world_hint=False)
            server.add_tool(tool, description=inspect.getdoc(tool), annotations=hints, structured_output=False)
        server.run("stdio")

    async def list_tasks(self, context: Context) -> str:
        """List the tasks' ids by category, each with your best result so far."""
        return await self._call(context, self._reading, self._tools.list_tasks)

    async def show_task(self, context: Context, task: TaskId) -> str:
        """Show a task's operator, attributes, inputs and outputs, with the target, the rules and the C++ interface."""
        return await self._call(context, self._reading, partial(self._tools.show_task, task))

    async def starter(self, context: Context, task: TaskId) -> str:
        """Get a kernel to start from, which compiles and reads the task's tensors. In the mnn form, get examples."""
        return await self._call(context, self._reading, partial(self._tools.starter, task))

    async def look_up(
        self, context: Context, name: Annotated[str, Field(description="Such as Tensor, Op::attr or vfmaq_f32.")]
    ) -> str:
        """Find a name's declarations, a class's members, or the names that are nearest to a guess or hold a fragment.

        Searches the kernel's header (MNN's headers in the mnn form) and the intrinsics that the target allows.
        """
        return await self._call(context, self._reading, partial(self._tools.look_up, name))

    async def show_kernel(self, context: Context, task: TaskId, kernel: KernelId) -> str:
        """Show the source of a kernel that was evaluated or tuned."""
        return await self._call(context, self._reading, partial(self._tools.show_kernel, task, kernel))

    async def baseline(self, context: Context, task: TaskId) -> str:
        """Measure the time to beat, which is the engine's, and the least time that the hardware allows."""
        return await self._call(context, self._judging, partial(self._tools.baseline, task))

    async def evaluate(
        self, context: Context, task: TaskId, source: Annotated[str, Field(description="A whole C++ file, as text.")]
    ) -> str:
        """Compile, verify and time a kernel, against the engine and in turns with your best kernel so far.

        Gives the verdict, with the compiler's errors or the worst wrong element, and the kernel's id.
        """
        return await self.evaluate_files(context, task, {"kernel.cpp": source})

    async def evaluate_files(
        self,
        context: Context,
        task: TaskId,
        files: Annotated[dict[str, str], Field(description="Each file's text, by a name such as gemm.hpp.")],
    ) -> str:
        """Evaluate a kernel of several files. Each .cpp file that no other includes is compiled."""
        return await self._call(context, self._judging, partial(self._tools.evaluate, task, files))

    async def compare(self, context: Context, task: TaskId, kernel: KernelId, parent: KernelId) -> str:
        """Time a correct kernel in turns with another, its parent, and say whether it gains beyond noise."""
        return await self._call(context, self._judging, partial(self._tools.compare, task, kernel, parent))

    async def examine(self, context: Context, task: TaskId, kernel: KernelId) -> str:
        """Find the line where a kernel crashed or, if it is correct, where its time goes and its hot loop's code."""
        return await self._call(context, self._judging, partial(self._tools.examine, task, kernel))

    async def tune(
        self,
        context: Context,
        task: TaskId,
        kernel: KernelId,
        candidates: Annotated[int, Field(ge=1, le=MAX_CANDIDATES, description="The most to try.")] = 12,
        seconds: Annotated[int, Field(ge=1, le=3600, description="When to stop searching.")] = 30,
    ) -> str:
        """Search a correct kernel's tunable constants by compiling and timing. A winner becomes a new kernel.

        Declare each on a line of its own: `constexpr int kRows = 4;  // tune: 2, 4, 6, 8`.
        """
        ended = threading.Event()

        def go_on() -> None:
            if ended.is_set():
                raise MkbError("cancelled", "the search was cancelled")

        try:
            search = partial(self._tools.tune, task, kernel, SearchBudget(candidates, seconds), go_on)
            return await self._call(context, self._judging, search)
        finally:
            ended.set()

    async def _call(self, context: Context, threads: anyio.CapacityLimiter, work: Callable[[], str]) -> str:
        """Does the work in a thread, and reports progress meanwhile, which keeps some clients from timing out."""

        async def report_progress() -> None:
            for seconds in itertools.count(_PROGRESS_S, _PROGRESS_S):
                await anyio.sleep(_PROGRESS_S)
                await context.report_progress(seconds, message=f"at work for {seconds} s")

        async with anyio.create_task_group() as group:
            group.start_soon(report_progress)
            outcome = await anyio.to_thread.run_sync(self._attempt, work, abandon_on_cancel=True, limiter=threads)
            group.cancel_scope.cancel()
        if isinstance(outcome, ToolError):
            raise outcome
        return outcome

    def _attempt(self, work: Callable[[], str]) -> str | ToolError:
        """Returns the answer, or the error, which a task group would wrap if it were raised."""
        self._working.add(threading.get_ident())
        try:
            with system_faults():
                return work()
        except Fault as fault:
            return ToolError(f"{fault.message} ({fault.code}). This is no verdict on a kernel, and may pass; try again")
        except MkbError as error:
            return ToolError(f"{error.message} ({error.code})")
        except Exception as error:
            _log.exception("a tool failed")
            return ToolError(f"mkb failed, through no fault of the kernel: {error!r} (internal_error)")
        finally:
            self._working.discard(threading.get_ident())
