"""The SDK's own client, connected to a real `mkb mcp`, for tests that do not await."""

import os
import re
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from tests.support import MKB


class Agent:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def start(self, tool, **arguments):
        """Starts a call, and returns its future."""
        return self.portal.start_task_soon(self.client.call_tool, tool, arguments)

    def call(self, tool, **arguments):
        result = self.start(tool, **arguments).result()
        assert not result.is_error, result.content[0].text
        return result.content[0].text

    def error(self, tool, **arguments):
        result = self.start(tool, **arguments).result()
        assert result.is_error, result.content[0].text
        return result.content[0].text


@contextmanager
def connected(*options, cwd=None, mode="auto", **variables):
    arguments = ["mcp", *map(str, options)]
    server = StdioServerParameters(command=str(MKB), args=arguments, cwd=cwd, env=os.environ | variables)
    faults = []

    async def note(message):  # A line of output that is no message arrives as an exception.
        faults.extend([message] if isinstance(message, Exception) else [])

    client = Client(server, mode=mode, message_handler=note)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield Agent(portal, client)
    assert not faults


def id_in(answer):
    return re.search(r"\(kernel (k\w+)\)", answer)[1]
