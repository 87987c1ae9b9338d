"""Live calls over a real WebSocket, to agents with planted delays."""

import asyncio
import signal

import numpy as np
import pytest
import soundfile
from pytest import approx
from websockets.asyncio.server import serve

from benchmarks.agents import Behaviour, timed_agent
from benchmarks.calls import call, dial, finish, start
from tests.calls import LONG, check, readings, scripted, sounds, tracks, until_shown

# These guard against mistakes of a frame or more. The benchmarks measure the real error.
PLANTED_MS = 15


@pytest.mark.parametrize("sending", ["paced", "ahead"])
async def test_latency_is_the_gap_in_the_recording_for_short_and_long_turns(tmp_path, wav, sending):
    agent = Behaviour([wav("Certainly I can"), wav("Yes")], delay_ms=800, sending=sending)
    async with timed_agent(agent) as address:
        outcome = await call(tmp_path, scripted(address, {"audio": wav("Hello")}, {"audio": wav(LONG)}))

    caller, reply, rate = tracks(outcome)
    gaps = [answer[0] - turn[1] for turn, answer in zip(sounds(caller, rate), sounds(reply, rate), strict=True)]
    assert (outcome.exit_code, outcome.call["end_reason"]) == (0, "caller_done")
    assert sorted(readings(outcome, "response_ms")) == approx(sorted(gaps), abs=10)
    assert outcome.values("response_ms") == approx([800] * len(outcome.values("response_ms")), abs=PLANTED_MS)
    assert 500 <= readings(outcome, "caller_gap_ms")[0] < 600

    played, _ = soundfile.read(wav("Hello"))
    begin = round(outcome.events("played")[0]["at_ms"] * rate / 1000)
    assert np.array_equal(caller[begin : begin + len(played)], played)
    assert not caller[:begin].any()

    again = await finish(await start(tmp_path, "score", outcome.run["dir"]))
    assert again.call == outcome.call


async def test_noise_has_its_snr_runs_through_a_barge_in_and_moves_no_timing(tmp_path, wav):
    agent = Behaviour([wav(LONG), wav("All right")], stop_ms=300, threshold=0.05, sending="ahead", delay_ms=700)
    script = (
        {"audio": wav("I would like to know", 10)},
        {"audio": wav("No I want my money now", 10), "interrupt_after_ms": 700},
    )
    async with timed_agent(agent) as address:
        outcome = await call(tmp_path, scripted(address, *script, noise={"clip": "car", "snr_db": 20}))

    mix, _, rate = tracks(outcome)
    clean, _ = soundfile.read(outcome.folder / "caller_clean.wav")
    noise = mix - clean
    speech = np.concatenate([clean[round(a * rate / 1000) : round(b * rate / 1000)] for a, b in sounds(clean, rate)])
    assert 20 * np.log10(speech.std() / noise.std()) == approx(20, abs=1)
    frames = noise[: len(noise) // 320 * 320].reshape(-1, 320)
    assert frames.std(axis=1).min() > 0.1 * noise.std()
    assert readings(outcome, "response_ms") == approx([700, 700], abs=40)  # the agent's own threshold is coarse

    reply, barge_in = outcome.call["utterances"][1:3]
    assert 700 <= barge_in["start_ms"] - reply["start_ms"] < 1000
    assert check(outcome, "script[2]")["status"] == "pass"


@pytest.mark.parametrize(("sending", "stop_ms"), [("paced", 200), ("ahead", 2000)])
async def test_stop_time_is_when_playout_goes_quiet(tmp_path, wav, sending, stop_ms):
    agent = Behaviour([wav("All right")], greeting=wav(LONG), stop_ms=stop_ms, sending=sending, delay_ms=700)
    script = {"audio": wav("No listen to me"), "interrupt_after_ms": 500}
    async with timed_agent(agent) as address:
        outcome = await call(tmp_path, scripted(address, script, speaks_first=True, limits={"patience_ms": 900}))

    caller, greeting, rate = tracks(outcome)
    in_file = sounds(greeting, rate)[0][1] - sounds(caller, rate)[0][0]
    assert in_file == approx(stop_ms, abs=50)
    # A cut that lands between two words leaves the earlier word as the last speech.
    assert in_file - 200 < readings(outcome, "stop_ms")[0] < in_file + 10
    assert outcome.call["utterances"][0]["interrupted"]


async def test_audio_sent_ahead_and_never_cleared_did_not_stop(tmp_path, wav):
    agent = Behaviour([wav("All right")], greeting=wav("Our opening hours are nine until five daily"), sending="ahead")
    script = {"audio": wav("No listen"), "interrupt_after_ms": 500}
    async with timed_agent(agent) as address:
        scenario = scripted(address, script, thresholds={"stop_ms": "max < 5000"}, limits={"patience_ms": 900})
        outcome = await call(tmp_path, scenario | {"agent": address})

    assert outcome.exit_code == 1
    assert outcome.values("stop_ms") == []
    assert outcome.call["metrics"]["stop_ms"]["did_not_stop"] == 1


async def test_a_barge_in_that_missed_is_never_a_pass(tmp_path, wav):
    barge_in = [{"agent_turn": 1, "after_ms": 3000, "say": "No, listen to me."}]
    async with timed_agent(Behaviour([wav("Certainly")])) as address:
        outcome = await call(tmp_path, scripted(address, {"audio": wav("Hello")}, barge_in=barge_in))

    assert (outcome.exit_code, outcome.call["verdict"]) == (3, "inconclusive")
    assert check(outcome, "barge_in[1]")["reason"].startswith("not exercised")
    assert len(outcome.events("played")) == 1


async def test_a_stall_voids_its_turn_and_leaves_the_next_and_the_length_right(tmp_path, wav):
    agent = Behaviour([wav("Certainly I can"), wav("Yes")], delay_ms=1500, sending="streaming")
    script = {"audio": wav("Hello"), "text": "Hello"}, {"audio": wav("Thank you")}
    async with timed_agent(agent) as address:
        process = await dial(tmp_path, scripted(address, *script))
        await until_shown(process, "Hello")
        await asyncio.sleep(0.7)
        process.send_signal(signal.SIGSTOP)
        await asyncio.sleep(0.5)
        process.send_signal(signal.SIGCONT)
        outcome = await finish(process)

    assert max(event["late_ms"] for event in outcome.events("late")) > 450
    assert outcome.call["utterances"][1]["timing_void"]
    assert outcome.call["utterances"][3]["response_ms"] == approx(1500, abs=40)
    assert outcome.call["duration_ms"] == approx(outcome.events("ended")[0]["at_ms"], abs=40)


@pytest.mark.parametrize("rate", [8000, 24000, 48000])
async def test_caller_audio_leaves_in_real_time_at_every_rate(tmp_path, wav, rate):
    arrivals, loop = [], asyncio.get_running_loop()

    async def count(socket):
        async for message in socket:
            arrivals.append((loop.time(), len(message) // 2))

    async with serve(count, "127.0.0.1", 0) as listening:
        address = f"ws://127.0.0.1:{listening.sockets[0].getsockname()[1]}"
        scenario = scripted(address, {"audio": wav("Hello")}, agent={"sample_rate": rate}, limits={"silence_s": 1})
        outcome = await call(tmp_path, scenario)

    assert {length for _, length in arrivals} == {rate // 50}
    assert arrivals[-1][0] - arrivals[0][0] == approx(len(arrivals) / 50, abs=0.1)
    assert tracks(outcome)[2] == rate
    assert outcome.call["utterances"][0]["start_ms"] == approx(outcome.events("played")[0]["at_ms"], abs=5)
