"""What calls to the demo need of the caller."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from voiceplay.audio.files import read_mono
from voiceplay.caller.speech import Mouth
from voiceplay.record.events import Played
from voiceplay.scoring.tester import first_fault
from voiceplay.spec.persona import Persona


@pytest.mark.parametrize(("text", "spoken"), [("Mm-hm.", "Um-hum."), ("mhm, yes", "Um-hum, yes"), ("MHM 4", "MHM 4")])
async def test_a_hum_is_not_spelled_out(wav, text, spoken):
    asked = []

    async def speak(words, rate):
        asked.append(words)
        return read_mono(Path(wav("Okay.")), rate)

    clip = await Mouth(SimpleNamespace(speak=speak), 16_000, [], Persona(), 0).clip(text)
    assert (asked, clip.text) == ([spoken], text)


@pytest.mark.parametrize(("utterance", "at_ms", "blamed_ms"), [(1, 5000, 1000), (1, 2000, None), (2, 5000, None)])
def test_a_long_wait_for_the_rest_of_a_turn_is_the_testers_fault(utterance, at_ms, blamed_ms):
    clips = [
        Played(at_ms=0, utterance=1, length_ms=1000, text="I need a refund"),
        Played(at_ms=at_ms, utterance=utterance, length_ms=1000, text="for my headphones."),
    ]
    fault = first_fault(SimpleNamespace(all=lambda kind: clips if kind is Played else []), None, None)
    assert (fault and fault.at_ms) == blamed_ms
