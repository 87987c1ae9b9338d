"""Mock tools over real sockets: the HTTP endpoint, a handler to forward to, and both lines."""

import asyncio
import json
import socket

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Handler
from livekit import api, rtc
from websockets.asyncio.server import serve

from voiceplay.analysis.agent_text import tools_used
from voiceplay.errors import InputError
from voiceplay.lines.livekit import CALLER, TOOLS_ATTRIBUTE, LiveKitLine, publish_microphone
from voiceplay.lines.websocket import TOOLS_HEADER, WebSocketLine
from voiceplay.mocks.server import serve_tools
from voiceplay.mocks.toolbox import ServedTools, Toolbox
from voiceplay.spec.agent import Agent
from voiceplay.spec.tools import MockTool

ECHO = {"name": "echo", "result": "{{ args }}"}
SLOW = {"name": "slow", "result": 1, "delay_ms": 60_000}
BROKEN = {"name": "broken", "error": "No stock.", "status": 409}


def recording(*tools):
    toolbox, events = Toolbox([MockTool(**tool) for tool in tools]), []
    toolbox.record_to(events.append, lambda: len(events))
    return toolbox, events


async def ask(url, method="POST", **keys):
    async with aiohttp.request(method, url, **keys) as response:
        return response.status, await response.json()


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


async def test_each_call_has_its_own_url_for_as_long_as_it_lasts():
    (first, first_events), (second, second_events) = recording(ECHO, SLOW), recording(BROKEN)
    async with serve_tools(0) as server:
        with server.serving(second) as second_url:
            with server.serving(first) as url:
                waiting = asyncio.create_task(ask(f"{url}/slow"))
                while not first_events:
                    await asyncio.sleep(0.01)
                assert await ask(f"{url}/echo", json={"name": "Zoë"}) == (200, {"name": "Zoë"})
                assert await ask(url, "GET") == (200, first.schemas())
                assert await ask(f"{second_url}/broken") == (409, {"error": "No stock."})
            assert (await waiting)[0] == 410
            assert (await ask(f"{url}/broken"))[0] == 404
            assert (await ask(f"http://127.0.0.1:{server.port}/broken"))[0] == 404

    assert [(t.name, t.status) for t in tools_used(first_events, declared=False)] == [
        ("slow", "running"),
        ("echo", "done"),
    ]
    assert [event.status for event in second_events] == ["running", "error"]


async def test_a_fixed_url_works_while_exactly_one_call_is_in_progress(free_port):
    (first, events), (second, _) = recording(ECHO), recording(ECHO)
    fixed = f"http://127.0.0.1:{free_port}/echo"
    async with serve_tools(free_port) as server:
        assert await ask(fixed) == (409, {"error": "No call is in progress."})
        with server.serving(first):
            assert await ask(fixed, json={"id": 1}) == (200, {"id": 1})
            with server.serving(second):
                assert (await ask(fixed))[0] == 409
        with pytest.raises(InputError, match=f"cannot listen on port {free_port}"):
            async with serve_tools(free_port):
                pass

    assert "while 2 calls were in progress" in events[-1].tester_fault
    assert len(tools_used(events, declared=False)) == 1


@pytest.mark.parametrize(
    ("request_", "status"),
    [
        ({"headers": {"Origin": "null"}}, 403),
        ({"headers": {"Sec-Fetch-Site": "cross-site"}}, 403),
        ({"headers": {"Host": "page.example"}}, 403),
        ({"method": "GET"}, 405),
        ({"data": b" " * 1_000_001}, 413),
    ],
)
async def test_web_pages_and_stray_requests_call_no_tool(free_port, request_, status):
    toolbox, events = recording(ECHO)
    async with serve_tools(free_port) as server:
        with server.serving(toolbox):
            assert (await ask(f"http://127.0.0.1:{free_port}/echo", **request_))[0] == status
    assert not events


@pytest.mark.parametrize(
    ("path", "result", "fault"),
    [
        ("orders", {"got": {"id": "{{ 1 }}"}, "key": "Bearer hunter22"}, None),
        ("missing", "No such order.", None),
        ("moved", None, "redirect"),
        ("locked", None, "refused the key"),
        ("huge", None, "over 1 MB"),
        ("slow", None, "did not answer within"),
        ("down", None, "could not be reached"),
    ],
)
async def test_forwarding_to_a_real_handler(monkeypatch, free_port, path, result, fault):
    asked = []

    async def handle(request):
        asked.append(request.path)
        await asyncio.sleep(60 * (path == "slow"))
        return {
            "/orders": web.json_response({"got": await request.json(), "key": request.headers["Authorization"]}),
            "/missing": web.Response(status=404, text="No such order."),
            "/moved": web.Response(status=307, headers={"Location": "/orders"}),
            "/locked": web.Response(status=401),
            "/huge": web.Response(text="a" * 1_000_001),
        }[request.path]

    app = web.Application()
    app.router.add_post("/{path}", handle)
    monkeypatch.setenv("SHOP_KEY", "hunter22")
    async with Handler(app) as handler:
        forward = {
            "url": f"http://127.0.0.1:{free_port if path == 'down' else handler.port}/{path}?key=${{SHOP_KEY}}",
            "headers": {"Authorization": "Bearer ${SHOP_KEY}"},
            "timeout_s": 0.1 if path == "slow" else 30,
        }
        toolbox, events = recording({"name": "a", "forward": forward, "cases": {"when": {"id": 0}, "result": "own"}})
        assert await toolbox.call("a", {"id": 0}) == "own"
        assert await toolbox.call("a", {"id": "{{ 1 }}"}) == (result or {"error": "The tool is unavailable."})

    assert set(asked) <= {f"/{path}"}
    assert events[-1].status == ("done" if path == "orders" else "error")
    assert fault in events[-1].tester_fault if fault else events[-1].tester_fault is None
    assert "hunter22" not in (events[-1].tester_fault or "")


async def test_a_websocket_agent_is_told_the_url_and_its_own_report_counts_once():
    (toolbox, _), events = recording(ECHO), []

    async def agent(connection):
        for _ in range(2):
            _, result = await ask(f"{connection.request.headers[TOOLS_HEADER]}/echo", json={"id": "7"})
            await connection.send(json.dumps({"type": "tool_call", "name": "echo", "arguments": result}))

    async with serve(agent, "127.0.0.1", 0) as listening, serve_tools(0) as tools, asyncio.timeout(30):
        with tools.serving(toolbox) as url:
            address = f"ws://127.0.0.1:{listening.sockets[0].getsockname()[1]}"
            line = WebSocketLine(Agent(address=address), events.append, ServedTools(toolbox, url))
            await line.dial(10)
            while not line.hangup:
                await asyncio.sleep(0.01)
                line.take()
            await line.close()

    assert sum(event.type == "tool_call" for event in events) == 6
    assert [(tool.name, tool.result) for tool in tools_used(events, declared=False)] == [("echo", {"id": "7"})] * 2


async def join_as_agent(server):
    async with api.LiveKitAPI(server.url, server.api_key, server.api_secret) as client:
        while not (rooms := (await client.room.list_rooms(api.ListRoomsRequest())).rooms):
            await asyncio.sleep(0.01)
    token = api.AccessToken(server.api_key, server.api_secret).with_identity("agent").with_kind("agent")
    room = rtc.Room()
    await room.connect(server.url, token.with_grants(api.VideoGrants(room_join=True, room=rooms[0].name)).to_jwt())
    while CALLER not in room.remote_participants:
        await asyncio.sleep(0.001)
    return room


async def test_a_livekit_agent_can_call_each_tool_by_rpc_as_soon_as_it_joins(server):
    (toolbox, _), events = recording(ECHO, SLOW, BROKEN, {"name": "huge", "result": "é" * 8000}), []

    async def rpc(method, payload="", **keys):
        try:
            call = room.local_participant.perform_rpc
            return json.loads(await call(destination_identity=CALLER, method=method, payload=payload, **keys))
        except rtc.RpcError as error:
            return error.code, error.message

    async with serve_tools(0) as tools, asyncio.timeout(60):
        with tools.serving(toolbox) as url:
            line = LiveKitLine(Agent(address="livekit"), server, events.append, ServedTools(toolbox, url))
            dialling = asyncio.create_task(line.dial(30))
            room = await join_as_agent(server)
            try:
                assert await rpc("echo", '{"id": "02134"}') == {"id": "02134"}
                await publish_microphone(room, 16_000, "voice")
                await dialling
                told = room.remote_participants[CALLER].attributes[TOOLS_ATTRIBUTE]
                assert await ask(f"{told}/echo", json={"id": 2}) == (200, {"id": 2})
                assert await rpc("broken") == (409, "No stock.")
                assert await rpc("huge") == (502, "The tool is unavailable.")
                assert (await rpc("slow", response_timeout=1))[0] in (504, rtc.RpcError.ErrorCode.RESPONSE_TIMEOUT)
                while tools_used(events, declared=False)[-1].status == "running":
                    await asyncio.sleep(0.01)
            finally:
                await room.disconnect()
                await line.close()

    assert [tool.status for tool in tools_used(events, declared=False)] == ["done", "done", "error", "error", "error"]
    assert [event.tester_fault for event in events if event.type == "tool_call" and event.tester_fault] == [
        "The result of the tool huge is 16,002 bytes, and the limit is 15,360."
    ]
