"""Makes the audio of the script and of every probe before the call, so that each can start on time."""

import asyncio
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from voiceplay.audio.samples import MODEL_RATE, Samples, resample, silence
from voiceplay.audio.wordless import cough, key_tones
from voiceplay.caller.speech import Clip, Mouth
from voiceplay.live.frames import PausedClip, Speech
from voiceplay.live.habits import Whims
from voiceplay.models.vad import sound_in
from voiceplay.record.events import HABIT
from voiceplay.spec.probes import UNDIRECTED, BargeIn, ScriptTurn, around_pauses
from voiceplay.spec.scenario import Scenario

_TURNED_AWAY = np.float32(0.5)


@dataclass(frozen=True)
class Rehearsal:
    """For one call only, since playing a speech uses it up."""

    script: Sequence[Speech]
    over_the_agent: Sequence[tuple[BargeIn, Speech]]
    whims: Whims


async def rehearse(scenario: Scenario, mouth: Mouth, fluent: Mouth, seed: int) -> Rehearsal:
    """Probes come from the `fluent` mouth whatever the persona, since an "um" would make one another probe."""
    whims, rate = Whims(scenario, seed), scenario.agent.sample_rate
    made: dict[object, Clip] = {}

    async def clip_of(plan: ScriptTurn | BargeIn) -> Clip:
        if plan.kind == "cough":
            clip = await mouth.clip(None, plan.audio) if plan.audio else Clip(cough(rate, mouth.level, seed), None)
            return replace(clip, text="[cough]")
        speaker = fluent if isinstance(plan, BargeIn) or plan.is_probe else mouth
        if (line := (plan.words, plan.audio, speaker)) not in made:
            made[line] = await speaker.clip(plan.words, plan.audio)
        clip = made[line]
        return replace(clip, samples=clip.samples * _TURNED_AWAY) if plan.kind == "aside" and not plan.audio else clip

    async def line_of(number: int, turn: ScriptTurn) -> Speech:
        speech = Speech(probe=f"script[{number}]" if turn.is_probe else None, complete=True, kind=turn.kind)
        if turn.dtmf:
            speech.kind = "dtmf"
            speech.clips.append(Clip(key_tones(turn.dtmf, rate, mouth.level), f"[keys {turn.dtmf}]"))
        elif turn.pause_ms:
            speech.clips.append(await paused(fluent, around_pauses(turn.text or ""), turn.pause_ms, rate))
        elif not turn.is_probe and not turn.audio and (parts := whims.with_a_pause(turn.text or "", number)):
            speech.probe = HABIT
            speech.clips.append(await paused(fluent, parts, whims.habits.pause_ms, rate))
        elif not turn.silence_ms:
            speech.clips.append(await clip_of(turn))
        speech.waits = turn.after_ms is None
        speech.intent = "backchannel" if turn.kind in UNDIRECTED else "turn" if speech.waits else "interruption"
        return speech

    async def over(plan: BargeIn, probe: str) -> tuple[BargeIn, Speech]:
        clips = deque([await clip_of(plan)])
        return plan, Speech(
            "interruption" if plan.should == "stop" else "backchannel", probe, clips, True, plan.kind, waits=False
        )

    return Rehearsal(
        [await line_of(number, turn) for number, turn in enumerate(scenario.script, 1)],
        [await over(plan, f"barge_in[{number}]") for number, plan in enumerate(scenario.barge_in, 1)]
        + [await over(plan, HABIT) for plan in whims.over_the_agent()],
        whims,
    )


async def paused(mouth: Mouth, parts: Sequence[str], pause_ms: float, rate: int) -> PausedClip:
    """The parts, with exactly `pause_ms` from one's last speech sample to the next's first."""
    # A voice ends a bare phrase as it would a sentence, and an agent would rightly take that for the turn's end.
    unfinished = [f"{part}," if part[-1].isalnum() else part for part in parts[:-1]]
    clips = [await mouth.clip(part) for part in (*unfinished, parts[-1])]
    gap, pieces, pauses_ms = silence(round(pause_ms * rate / 1000)), list[Samples](), []
    for clip in clips:
        if pieces:
            start = sum(map(len, pieces))
            pauses_ms.append((start * 1000 / rate, (start + len(gap)) * 1000 / rate))
            pieces.append(gap)
        pieces.append(await asyncio.to_thread(_between_edges, clip.samples, rate))
    text = " ".join((clip.text or "").removesuffix(",") for clip in clips)
    return PausedClip(np.concatenate(pieces), text, pauses_ms=pauses_ms)


def _between_edges(samples: Samples, rate: int) -> Samples:
    spans = sound_in(resample(samples, rate, MODEL_RATE))
    return samples[round(spans[0].start * rate / MODEL_RATE) : round(spans[-1].end * rate / MODEL_RATE)]
