import asyncio
import os
import sys
from contextlib import aclosing

import psutil
import pytest

from voiceplay.errors import InputError, ModelError
from voiceplay.models.worker import start_worker

TOY = """
import itertools, os, time
from voiceplay.errors import InputError

class Toy:
    def __init__(self, factor):
        self.factor = int(factor)
        self.calls = 0

    def times(self, value):
        print("chatter from a library")
        self.calls += 1
        return value * self.factor

    def count(self):
        for number in itertools.count():
            time.sleep(0.005)
            yield number

    def status(self):
        return {"pid": os.getpid(), "calls": self.calls}

    def sleep(self, seconds):
        time.sleep(seconds)

    def refuse(self):
        raise InputError("No.", "Ask nicely.")

    def die(self):
        os._exit(1)
"""


@pytest.fixture(autouse=True)
def toy_module(tmp_path, monkeypatch):
    (tmp_path / "toy.py").write_text(TOY)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)


def toy(factor=2):
    return start_worker("toy:Toy", factor, niceness=15)


async def test_concurrent_calls_each_get_their_own_result_whatever_the_model_prints():
    async with toy() as worker:
        results = await asyncio.gather(*(worker.call("times", value) for value in (1, "ab" * 10**5, 3)))
    assert results == [2, "ab" * 2 * 10**5, 6]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no niceness")
async def test_the_model_runs_at_low_priority_and_is_gone_afterwards():
    async with toy() as worker:
        process = psutil.Process((await worker.call("status"))["pid"])
        assert process.nice() >= 15
    assert not process.is_running()


async def test_closing_an_endless_stream_frees_the_worker():
    async with toy() as worker, asyncio.timeout(10):
        async with aclosing(worker.stream("count")) as numbers:
            assert [await anext(numbers), await anext(numbers)] == [0, 1]
        assert await worker.call("times", 4) == 8


async def test_a_call_cancelled_while_queued_is_never_run():
    async with toy() as worker:
        busy = asyncio.create_task(worker.call("sleep", 0.5))
        queued = asyncio.create_task(worker.call("times", 1))
        await asyncio.sleep(0)
        queued.cancel()
        await busy
        assert (await worker.call("status"))["calls"] == 0


async def test_errors_reach_the_parent_and_the_worker_carries_on():
    async with toy() as worker:
        with pytest.raises(InputError, match=r"No\. Ask nicely\."):
            await worker.call("refuse")
        with pytest.raises(ModelError, match="TypeError"):
            await worker.call("times", None)
        assert await worker.call("times", 1) == 2


async def test_a_model_that_cannot_load_is_a_model_error():
    with pytest.raises(ModelError, match="ValueError"):
        async with toy("many"):
            pass


async def test_a_dead_worker_fails_this_call_and_the_next():
    async with toy() as worker:
        for method in ("die", "status"):
            with pytest.raises(ModelError, match="Toy died"):
                await worker.call(method)


async def test_stopping_a_busy_worker_fails_the_call_that_waits_on_it():
    async with asyncio.timeout(20):
        async with toy() as worker:
            waiting = asyncio.create_task(worker.call("sleep", 60))
            await asyncio.sleep(0.05)
        with pytest.raises(ModelError):
            await waiting
