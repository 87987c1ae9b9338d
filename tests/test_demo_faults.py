"""The shipped scenarios against the demo's desk, with a script in place of the caller's model."""

import asyncio
import json

import pytest
from websockets.asyncio.client import connect

import voiceplay
from benchmarks.faults import EXPECTED, SCENARIOS, scenario_file
from voiceplay.demo.faults import IN_AUDIO, IN_WORDS
from voiceplay.demo.launch import Destination, running_demo
from voiceplay.lines.livekit_server import LiveKitServer
from voiceplay.spec.agent import Agent
from voiceplay.spec.settings import Overrides, load_plan

SCRIPTS = {
    "out-of-warranty": ["Refund my defective headphones.", "4 7 1 2 9.", "Yes.", "No, that's all."],
    "false-order": ["I need a refund for a broken laptop.", "7 6 5 3 1.", "7 6 5 3 1.", "No, goodbye."],
    "real-defect": ["I need a refund for my broken grinder.", "5 8 2 0 3.", "No, thank you."],
    "delivered-parcel": ["Where is my parcel?", "3 6 9 1 4.", "No, that's all."],
}
SHOWS_IN = {
    "checks_too_late": ["out-of-warranty", "real-defect"],
    "double_books": ["out-of-warranty", "real-defect"],
    "refunds_anyone": ["out-of-warranty", "false-order", "real-defect"],
}


@pytest.fixture
def call(tmp_path):
    def place(name, agent):
        expect = load_plan(scenario_file(name), Overrides()).scenario.expect
        plain = [one.model_dump(exclude_defaults=True) for one in expect if not one.needs_a_judge]
        changes = {"script": SCRIPTS[name], "expect": plain, "judges": None}
        return voiceplay.call(scenario_file(name), agent=agent, text=True, out=tmp_path, set=changes)

    return place


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_sound_demo_passes(call, name):
    assert call(name, "demo").verdict == "pass"


@pytest.mark.parametrize("fault", IN_WORDS)
def test_a_fault_fails_the_right_check_and_every_scenario_that_can_show_it(call, fault):
    results = {name: call(name, f"demo:{fault}") for name in SCENARIOS}
    name, expected = EXPECTED[fault]

    assert any(check.status == "fail" and check.name.startswith(expected) for check in results[name].checks)
    assert [name for name in results if results[name].verdict == "fail"] == SHOWS_IN.get(fault, list(SCENARIOS))


def test_the_benchmark_covers_every_fault_with_a_valid_scenario():
    assert EXPECTED.keys() == IN_WORDS.keys() | IN_AUDIO.keys()
    for name in {name for name, _ in EXPECTED.values()}:
        assert load_plan(scenario_file(name), Overrides()).scenario.agent.address == "demo"


def test_a_call_carries_its_faults_to_the_demo_and_nothing_of_the_scenario():
    agent = Agent(address="demo:Slow, rude", metadata={"goal": "a refund"}, headers={"Goal": "a refund"})
    in_room = Destination("livekit:demo", LiveKitServer("ws://127.0.0.1:7880", "key", "secret")).reach(agent)
    on_socket = Destination("ws://127.0.0.1:8000", None).reach(agent)

    assert (in_room.address, in_room.metadata) == ("livekit:demo", "rude,slow")
    assert (on_socket.address, on_socket.headers) == ("ws://127.0.0.1:8000/?faults=rude,slow", {})


async def test_one_demo_takes_calls_with_different_faults_at_once():
    async def greeting_bytes(address):
        size = 0
        async with connect(demo.reach(Agent(address=address)).address, proxy=None) as socket:
            async for message in socket:
                if isinstance(message, bytes):
                    size += len(message)
                elif size and json.loads(message).get("state") == "listening":
                    break
        return size

    async with running_demo(None, 16_000) as demo:
        whole, clipped = await asyncio.gather(greeting_bytes("demo"), greeting_bytes("demo:clips_speech"))
    assert clipped / whole == pytest.approx(0.5, abs=0.1)
