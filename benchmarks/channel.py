"""What each channel effect costs, and how far it leaves the audio behind the clean track.

Run as `python -m benchmarks.channel`.
"""

import time
from typing import Any, NamedTuple

import numpy as np
from scipy.signal import correlate

from benchmarks.speech import tts_clips
from voiceplay.audio.samples import MODEL_RATE, Samples, resample
from voiceplay.lines.line import Received
from voiceplay.live.effects import ChannelEffects
from voiceplay.live.frames import Tick
from voiceplay.spec.channel import Channel

RATES = (8_000, 16_000, 24_000, 48_000)
CHANNELS: tuple[dict[str, Any], ...] = (
    {"echo_db": -20},
    {"reverb_ms": 500},
    {"reverb_ms": 2000},
    {"gain_db": 20, "clipping_db": -6},
    {"band": "telephone"},
    {"codec": "mulaw"},
    {"codec": "alaw"},
    {"codec": "opus", "opus_kbps": 6},
    {"codec": "opus", "opus_kbps": 24},
    {"packet_loss_pct": 5, "packet_burst_ms": 100},
    {"jitter_ms": 20},
)


class Passage(NamedTuple):
    mix: Samples
    clean: Samples
    setup_ms: float
    """Building the effects, and the first frame."""
    frame_us: float


def through(channel: Channel, sound: Samples, rate: int, frame_ms: int = 20, seed: int = 0) -> Passage:
    """The sound as a call would send it. The agent says the same, for the echo to return."""
    length = rate * frame_ms // 1000
    frames = sound[: len(sound) // length * length].reshape(-1, length)
    ticks = [Tick(n * length, frame.copy(), frame.copy(), Received(frame)) for n, frame in enumerate(frames)]
    times = [time.thread_time()]
    effects = ChannelEffects(channel, rate, seed)
    for tick in ticks:
        effects.apply(tick)
        times.append(time.thread_time())
    mix, clean = np.concatenate([tick.mix for tick in ticks]), np.concatenate([tick.clean for tick in ticks])
    return Passage(mix, clean, 1e3 * (times[1] - times[0]), 1e6 * float(np.diff(times[1:]).mean()))


def lag_ms(late: Samples, early: Samples, rate: int) -> float:
    """At the peak of the cross-correlation, of either sign, since a filter may turn the phase round."""
    return float(np.abs(correlate(late, early)).argmax() - len(early) + 1) * 1000 / rate


def main() -> None:
    speech = np.concatenate([clip.samples for clip in tts_clips()[::5]]) / 4
    print(f"{len(speech) / MODEL_RATE:.0f} s of speech. CPU time in µs for a 10 ms / 20 ms frame.\n")
    print(f"| Channel | {' | '.join(f'{rate // 1000} kHz' for rate in RATES)} | Longest setup, ms | Lag, ms |")
    print("|---" + "|--:" * (len(RATES) + 2) + "|")
    for keys in CHANNELS:
        costs, setups, lags = [], [], []
        for rate in RATES:
            pair = [through(Channel(**keys), resample(speech, MODEL_RATE, rate), rate, ms) for ms in (10, 20)]
            costs.append(" / ".join(f"{one.frame_us:.0f}" for one in pair))
            setups += [one.setup_ms for one in pair]
            lags += [lag_ms(one.mix, one.clean, rate) for one in pair]
        name = ", ".join(f"{key}: {value}" for key, value in keys.items())
        print(f"| `{name}` | {' | '.join(costs)} | {max(setups):.1f} | {max(lags, key=abs):.2f} |", flush=True)


if __name__ == "__main__":
    main()
