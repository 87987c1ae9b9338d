"""The HTTP endpoint of the mock tools: on loopback, and shared by the calls in progress."""

import asyncio
import os
import secrets
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field

from aiohttp import web

from voiceplay.errors import InputError
from voiceplay.mocks.answers import MAX_BYTES, Answer, refusal
from voiceplay.mocks.toolbox import Toolbox

_HOST = "127.0.0.1"
_OWN_NAMES = (_HOST, "localhost", "host.docker.internal")
_BROWSER_HEADERS = ("Origin", "Sec-Fetch-Site")
_SHUTDOWN_S = 0.1
_USAGE = "POST a tool's arguments as JSON to URL/TOOL, or GET URL for the list."


@dataclass
class _Served:
    toolbox: Toolbox
    answering: set[asyncio.Task[Answer]] = field(default_factory=set)


class ToolServer:
    def __init__(self, port: int, *, is_fixed: bool) -> None:
        self.port, self._is_fixed = port, is_fixed
        self._calls: dict[str, _Served] = {}

    @contextmanager
    def serving(self, toolbox: Toolbox) -> Iterator[str]:
        """The URL of one call's tools. Nothing is answered or recorded for it afterwards."""
        token = secrets.token_hex(16)
        self._calls[token] = _Served(toolbox)
        try:
            yield f"http://{_HOST}:{self.port}/calls/{token}"
        finally:
            for task in self._calls.pop(token).answering:
                task.cancel()

    async def handle(self, request: web.Request) -> web.Response:
        answer = await self._answer(request)
        return web.Response(body=answer.body, status=answer.status, content_type="application/json", charset="utf-8")

    async def _answer(self, request: web.Request) -> Answer:
        if any(header in request.headers for header in _BROWSER_HEADERS):
            return refusal("Mock tools do not answer web pages. Call them from the agent's server.", 403)
        try:
            body = await request.read()
        except web.HTTPRequestEntityTooLarge:
            return refusal("The arguments are over the limit of 1 MB.", 413)
        match [part for part in request.path.split("/") if part]:
            case ["calls", token, *rest]:
                served = self._calls.get(token) or refusal("No call in progress has this URL.", 404)
            case rest:
                served = self._only_call(request)
        if isinstance(served, Answer):
            return served
        match request.method, rest:
            case "GET", []:
                return Answer(served.toolbox.schemas())
            case "POST", [name]:
                task = asyncio.create_task(served.toolbox.answer(name, body.decode(errors="replace")))
                served.answering.add(task)
                await asyncio.wait([task])
                served.answering.discard(task)
                return refusal("The call has ended.", 410) if task.cancelled() else task.result()
        return refusal(_USAGE, 405)

    def _only_call(self, request: web.Request) -> _Served | Answer:
        # With no token to guess, only the name shows a page whose domain has been pointed at loopback.
        if request.host.partition(":")[0].lower() not in _OWN_NAMES:
            return refusal(f"Address the mock tools as {_HOST} or localhost.", 403)
        if not self._is_fixed:
            return refusal("Use the URL that the call gave the agent, or set `tools_port` on the agent.", 404)
        if not self._calls:
            return refusal("No call is in progress.", 409)
        if len(self._calls) == 1:
            return next(iter(self._calls.values()))
        cause = (
            f"The agent used the fixed URL of the mock tools while {len(self._calls)} calls were in progress. "
            "Place one call at a time, or use the URL that each call gives the agent."
        )
        for served in self._calls.values():
            served.toolbox.note_fault(cause)
        return refusal(cause, 409)


@asynccontextmanager
async def serve_tools(port: int = 0) -> AsyncIterator[ToolServer]:
    """Port 0 takes any free one."""
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        problem = f"The mock tools cannot listen on port {port}: {os.strerror(error.errno or 0)}."
        raise InputError(problem, "Free it, or change the agent's `tools_port`.") from None
    with listener:
        server = ToolServer(listener.getsockname()[1], is_fixed=bool(port))
        app = web.Application(client_max_size=MAX_BYTES)
        app.router.add_route("*", "/{path:.*}", server.handle)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=_SHUTDOWN_S)
        await runner.setup()
        try:
            await web.SockSite(runner, listener).start()
            yield server
        finally:
            await runner.cleanup()
