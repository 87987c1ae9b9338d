"""An agent behind a chat endpoint on loopback, and scenario files that call it."""

import inspect
import json
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from aiohttp import web


@dataclass
class ChatAgent:
    address: str = ""
    requests: list = field(default_factory=list)
    headers: list = field(default_factory=list)


@asynccontextmanager
async def chat_agent(answer=lambda messages: "Hello, how can I help?"):
    """`answer` gives words, a whole message, or a whole response. It may be async."""
    agent = ChatAgent()

    async def handle(request):
        body = await request.json()
        agent.requests.append(body)
        agent.headers.append(request.headers)
        reply = answer(body["messages"])
        reply = await reply if inspect.isawaitable(reply) else reply
        if isinstance(reply, web.Response):
            return reply
        return web.json_response({"choices": [{"message": {"content": reply} if isinstance(reply, str) else reply}]})

    app = web.Application()
    app.router.add_post("/v1/chat/completions", handle)
    runner = web.AppRunner(app, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        agent.address = f"chat+http://127.0.0.1:{runner.addresses[0][1]}/v1"
        yield agent
    finally:
        await runner.cleanup()


def tool_request(name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"content": None, "tool_calls": [{"id": "call_1", "type": "function", "function": function}]}


def write_scenario(file, **keys):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps({"script": [file.stem]} | keys))
    return file


def named(call, prefix):
    (found,) = [check for check in call.checks if check.name.startswith(prefix)]
    return found
