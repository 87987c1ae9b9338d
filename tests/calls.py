"""What the tests of live calls share."""

import asyncio

import numpy as np
import soundfile

LONG = "Our opening hours are nine until five on every weekday and ten until four on most of the weekends in the summer"
QUICK = {"patience_ms": 500, "linger_s": 0, "silence_s": 3}


def scripted(address, *script, speaks_first=False, limits=None, **keys):
    agent = {"address": address, "speaks_first": speaks_first, **keys.pop("agent", {})}
    return {"agent": agent, "script": list(script), "limits": QUICK | (limits or {}), **keys}


def tracks(outcome):
    """The caller's track, the agent's, and their rate."""
    audio, rate = soundfile.read(outcome.folder / "call.wav")
    return audio[:, 0], audio[:, 1], rate


def sounds(track, rate, pause_s=0.45):
    """Where a track is not digital silence, in ms."""
    loud = np.flatnonzero(track)
    breaks = np.flatnonzero(np.diff(loud) > pause_s * rate)
    starts, ends = loud[np.r_[0, breaks + 1]], loud[np.r_[breaks, -1]] + 1
    return list(zip(starts * 1000 / rate, ends * 1000 / rate, strict=True))


def readings(outcome, metric):
    """A metric's values, with any that a busy machine voided."""
    return outcome.values(metric) + outcome.call["metrics"][metric].get("voided", [])


def check(outcome, prefix):
    (found,) = [check for check in outcome.call["checks"] if check["name"].startswith(prefix)]
    return found


async def until_shown(process, text):
    """Wait for this text in the live transcript."""
    async with asyncio.timeout(60):
        while text not in (line := (await process.stderr.readline()).decode()):
            assert line, f"the call ended without showing {text!r}"
