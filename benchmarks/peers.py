"""The recordings benchmark, with voicebench 0.2.0 and callback-voice 0.1.2 reading the same files.

Install each peer in a virtual environment of its own, and pass that environment's Python:
`python -m benchmarks.peers --voicebench PYTHON --callback PYTHON`.

Neither peer scores a bare recording: each takes its turns from its own call log. So this runs the speech
detector that each scores with, at its defaults, on both channels, and reads the gaps from those edges.
In their own calls both know what their caller said, so pass `--clean-caller` to compare them as designed.
"""

import json
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.recordings import Measure, compare, options, voiceplay_responses

Segments = Sequence[tuple[float, float]]

_DETECTORS = {
    "voicebench": """
from voicebench.vad import detect_segments
def detect(samples):
    return [(s.start, s.end) for s in detect_segments(samples, 16000)]
""",
    "callback": """
from callback_voice.providers.vad.silero_vad import SileroVad
from callback_voice.scoring.timeline.speech_segments import speech_segments
def detect(samples):
    return [(s.start_s, s.end_s) for s in speech_segments(samples, SileroVad())]
""",
}
_SERVE = """
import json, sys, wave, numpy
for line in sys.stdin:
    with wave.open(line.rstrip("\\n")) as file:
        pcm = numpy.frombuffer(file.readframes(file.getnframes()), "<i2").reshape(-1, 2)
    print(json.dumps([detect(side.astype("float32") / 32768) for side in pcm.T]), flush=True)
"""


def responses_ms(caller: Segments, agent: Segments) -> list[float]:
    """From the end of each caller segment to the agent's next start, unless the caller goes on first."""
    responses = []
    for number, (_, end) in enumerate(caller, 1):
        reply = next((start for start, _ in agent if start >= end), None)
        if reply is not None and (number == len(caller) or reply <= caller[number][0]):
            responses.append((reply - end) * 1000)
    return responses


@contextmanager
def peer(name: str, python: Path) -> Iterator[Measure]:
    command = [str(python), "-c", _DETECTORS[name] + _SERVE]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def measure(path: Path) -> list[float]:
            assert process.stdin and process.stdout
            print(path, file=process.stdin, flush=True)
            if not (answer := process.stdout.readline()):
                raise SystemExit(f"{name} gave no answer. Is it installed for {python}?")
            return responses_ms(*json.loads(answer))

        yield measure


def main() -> None:
    parser = options(__doc__)
    for name in _DETECTORS:
        parser.add_argument(f"--{name}", type=Path, metavar="PYTHON")
    chosen = parser.parse_args()
    with ExitStack() as stack:
        tools: dict[str, Measure] = {"voiceplay": voiceplay_responses}
        for name in _DETECTORS:
            if python := getattr(chosen, name):
                tools[name] = stack.enter_context(peer(name, python))
        compare(tools, chosen)


if __name__ == "__main__":
    main()
