"""Whether the keyless voice evaluators rank known cases rightly. Run `python -m benchmarks.voice [PART...]`.

It needs VOICEPLAY_CORPUS and espeak-ng, and `expressiveness` needs praat-parselmouth.
"""

import argparse
import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np

from benchmarks.calls import save
from benchmarks.speech import corpus_folder, trim_frames
from benchmarks.voice_cases import (
    JOHN,
    LINES,
    LJSPEECH,
    Speaker,
    espeak,
    machines,
    manifest,
    on_line,
    people,
    piper,
    with_melody,
)
from voiceplay.analysis.measure import measure_recording
from voiceplay.analysis.results import Analysis, Utterance
from voiceplay.analysis.transcript import Transcriber
from voiceplay.audio.files import read_channels
from voiceplay.audio.samples import MODEL_RATE, Samples, silence
from voiceplay.models.vad import speech_in
from voiceplay.models.whisper import Whisper
from voiceplay.models.whisper_weights import fetch_whisper
from voiceplay.scoring.voice import prosody, speech
from voiceplay.scoring.voice.backchannels import backchannel_naturalness
from voiceplay.scoring.voice.entities import trace_entities
from voiceplay.scoring.voice.reading import Call, Reading, UnmeasuredError
from voiceplay.spec.scenario import Scenario
from voiceplay.spec.voice import Backchannels, Impression, Scored
from voiceplay.timeline import union

FOREIGN = {
    "de": "Guten Tag, ich habe Ihre Bestellung gefunden. Das Paket kommt morgen früh bei Ihnen an.",
    "es": "Buenos días, he encontrado su pedido. El paquete llegará mañana por la mañana.",
    "fr": "Bonjour, j'ai trouvé votre commande. Le colis arrivera demain matin chez vous.",
    "it": "Buongiorno, ho trovato il suo ordine. Il pacco arriverà domani mattina.",
    "pt": "Bom dia, encontrei o seu pedido. A encomenda chega amanhã de manhã.",
    "nl": "Goedemorgen, ik heb uw bestelling gevonden. Het pakket komt morgen bij u aan.",
}
MISPRONOUNCED = (
    "Your receipt/ree-kipt shows that the warranty/war-rantai ended in the autumn/owtoom.",
    "The schedule/skeedoolay says that the technician/tetch-nikian comes on Wednesday/wed-nez-dye.",
    "I have changed/kanged the address/adreese on your mortgage/mort-gaggy account.",
    "Please take the medicine/meedikine with water/waiter before your surgery/sugary.",
    "The colonel/kolonel has booked a suite/swite on the island/izland for you.",
    "Your debt/deebit was cleared/clared by the cheque/cheekway that you sent.",
)
"""Each pair is a word and a spelling that makes Piper say it wrongly."""
Proxy = Callable[[Sequence[Samples]], tuple[float, str]]
_TRANSCRIBER = Transcriber(cache(lambda: Whisper(fetch_whisper("openai/whisper-base"))))


def _scores(proxy: Proxy, voices: Sequence[Sequence[Samples]]) -> np.ndarray:
    """NaN where there is too little voiced sound."""
    found = []
    for phrases in voices:
        try:
            found.append(proxy(phrases)[0])
        except UnmeasuredError:
            found.append(np.nan)
    return np.array(found)


def _summary(scores: Sequence[float], mark: float) -> str:
    known = np.array(scores)[np.isfinite(scores)]
    spread = f"median {np.median(known):.2f} ({known.min():.2f} to {known.max():.2f})" if len(known) else "none"
    return f"{spread}, {(known >= mark).sum()} of {len(known)} pass, {len(scores) - len(known)} unmeasured"


def _over(higher: np.ndarray, lower: np.ndarray) -> str:
    """The share of all pairs that are in the right order."""
    return f"{np.mean(higher[np.isfinite(higher), None] > lower[np.isfinite(lower)]):.1%}"


def _read(evaluator: Callable[[Call], Reading], agent: Samples, caller: Samples | None = None, said: str = "") -> float:
    """Through a recording, as `voiceplay score` does it."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "call.wav")
        save(np.stack([silence(len(agent)) if caller is None else caller, agent], axis=1), path)
        analysis = measure_recording(path, _TRANSCRIBER)
        if said:
            analysis.utterances[0].said = said
        try:
            return evaluator(Call(analysis, path, _TRANSCRIBER, "en")).value
        except UnmeasuredError:
            return np.nan


def _joined(phrases: Sequence[Samples], pause_s: float = 0.2) -> Samples:
    return np.pad(np.concatenate([np.pad(one, (0, round(pause_s * MODEL_RATE))) for one in phrases]), MODEL_RATE)


def fit() -> None:
    """Linear discriminants on the tuning half, over every line. They are the weights in prosody.py."""

    def figures(speakers: list[Speaker]) -> np.ndarray:
        voices = [on_line(speaker, line) for speaker in speakers for line in LINES]
        measured = np.isfinite(_scores(prosody.expressiveness, voices))
        return np.array([prosody.timbre_of(voice) for voice, kept in zip(voices, measured, strict=True) if kept])

    human, neural, formant = map(figures, (people(True), *machines(True)))
    for name, yes, no in (("_NOT_A_ROBOT", np.r_[human, neural], formant), ("_A_PERSON", human, neural)):
        weights = np.linalg.solve(np.cov(yes.T) + np.cov(no.T), yes.mean(axis=0) - no.mean(axis=0))
        constant = -weights @ (yes.mean(axis=0) + no.mean(axis=0)) / 2
        print(f"{name} = ({', '.join(f'{weight:.2f}' for weight in (*weights, constant))})")


def humanness() -> None:
    groups = (people(False), *machines(False))
    for line in LINES:
        human, neural, formant = (_scores(prosody.humanness, [on_line(s, line) for s in group]) for group in groups)
        print(f"{line}: people over Piper {_over(human, neural)}, Piper over espeak-ng {_over(neural, formant)}")
        by_source = defaultdict(list)
        for speaker, score in zip(chain(*groups), np.r_[human, neural, formant], strict=True):
            by_source[speaker.source].append(score)
        for source, scores in by_source.items():
            rank = "" if source.startswith("people") else f"; people over it {_over(human, np.array(scores))}"
            print(f"  {source}: {_summary(scores, Impression().min_score)}{rank}")


def expressiveness() -> None:
    for name, group in zip(("people", "Piper", "espeak-ng"), (people(False), *machines(False)), strict=True):
        whole, half, flat = (
            _scores(prosody.expressiveness, [[with_melody(phrase, share) for phrase in s.phrases] for s in group])
            for share in (1, 0.5, 0)
        )
        count = np.isfinite(whole + half + flat).sum()
        print(f"{name}: over its monotone {(whole > flat).sum()}, over its half {(whole > half).sum()}, of {count}")
        as_it_is = _scores(prosody.expressiveness, [s.phrases for s in group])
        for label, scores in (("as it is", as_it_is), ("half", half), ("monotone", flat)):
            print(f"  {label}: {_summary(scores, Impression().min_score)}")


def speaking_rate() -> None:
    """The true length runs from each phrase's first to its last frame within 30 dB of its loudest."""
    on_calls = [speaker for speaker in people(False) if speaker.source == "people on calls"]
    texts = [_spelled(text, 0) for text in MISPRONOUNCED]
    paced = [
        Speaker(voice, [piper(voice, text, pace) for text in texts[:3]], texts[:3])
        for voice in (JOHN, LJSPEECH)
        for pace in (0.6, 1, 1.6)
    ]
    for name, group in (("people", on_calls), ("Piper", paced)):
        phrases = [[trim_frames(phrase, 10, 30) for phrase in s.phrases] for s in group]
        words = np.array([len(" ".join(s.texts).split()) for s in group])
        true = words * 60 * MODEL_RATE / [sum(map(len, own)) for own in phrases]
        found = np.array([_read(speech.speaking_rate, _joined(own, 1.5)) for own in phrases])
        errors = abs(found / true - 1)
        print(f"{name}: {len(group)} voices at {true.min():.0f} to {true.max():.0f} words a minute", end=", ")
        print(f"error median {np.median(errors):.1%}, max {errors.max():.1%}")


def language() -> None:
    def in_english(phrases: Sequence[Samples]) -> str:
        value = _read(lambda call: speech.language_accuracy(call, ["en"]), _joined(phrases))
        return "unmeasured" if np.isnan(value) else "pass" if value >= Scored().min_score else "fail"

    found = defaultdict(Counter)
    for speaker in people(False):
        found[speaker.source][in_english(speaker.phrases)] += 1
    for speaker in machines(False)[0][:6]:
        found["Piper"][in_english(speaker.phrases)] += 1
    for code, text in FOREIGN.items():
        found["espeak-ng in another language"][in_english([espeak(code, text)])] += 1
    print(*(f"{source}: {dict(counts)}" for source, counts in found.items()), sep="\n")


def _spelled(text: str, choice: int) -> str:
    return " ".join(word.split("/")[choice] if "/" in word else word for word in text[:-1].split()) + "."


def pronunciation() -> None:
    right, wrong = (
        np.array(
            [
                _read(speech.pronunciation_accuracy, _joined([piper(voice, _spelled(text, n))]), said=_spelled(text, 0))
                for voice in (JOHN, LJSPEECH)
                for text in MISPRONOUNCED
            ]
        )
        for n in (0, 1)
    )
    print(f"right over wrong in {(right > wrong).sum()} of {len(right)} pairs, and under in {(right < wrong).sum()}")
    print(f"  right: {_summary(right, Scored().min_score)}\n  wrong: {_summary(wrong, Scored().min_score)}")


def backchannels() -> None:
    """People's own, from meetings, where they are and then moved to the middle of the other's longest phrase."""
    real, moved = [], []
    for entry in manifest("conversations"):
        if entry.get("category") == "should_not_yield":
            listener, talker = read_channels(corpus_folder() / "conversations" / entry["file"], MODEL_RATE)
            real.append(_read(backchannel_naturalness, listener, talker))
            own = next(s for s in entry["segments"] if s["speaker"] == "caller" and s["start"] == entry["caller_onset"])
            sound = listener[round(own["start"] * MODEL_RATE) : round(own["end"] * MODEL_RATE)]
            longest = max(union(speech_in(talker, listener), MODEL_RATE // 8), key=lambda span: span.length)
            start = (longest.start + longest.end - len(sound)) // 2
            moved.append(
                _read(backchannel_naturalness, np.pad(sound, (start, len(talker) - start - len(sound))), talker)
            )
    print(f"people: {_summary(real, Backchannels().min_score)}\nmoved: {_summary(moved, Backchannels().min_score)}")


def read_back() -> None:
    """Piper reads a number back, rightly or with one digit changed, and publishes no text."""
    random, found = np.random.default_rng(1), defaultdict(Counter)
    for voice in (JOHN, LJSPEECH) * 10:
        right = random.integers(0, 10, random.integers(5, 9))
        wrong = (right + np.eye(len(right), dtype=int)[random.integers(len(right))] * random.integers(1, 10)) % 10
        value = "".join(map(str, right))
        scenario, asked = Scenario(name="order", goal="Ask.", facts={"order": value}), f"My order is {value}."
        for name, digits in (("right", right), ("wrong", wrong)):
            reply = _TRANSCRIBER.model().hear(piper(voice, f"Your order number is {' '.join(map(str, digits))}."))
            turns = [
                Utterance(speaker=speaker, start_ms=0, end_ms=0, text=text, confidence=1)
                for speaker, text in (("caller", asked), ("agent", reply))
            ]
            (entity,) = trace_entities(scenario, Analysis(duration_ms=0, utterances=turns, metrics={}))
            found[name][{True: "pass", False: "fail", None: "not seen"}[entity.read_back]] += 1
    print(*(f"{name}: {dict(counts)}" for name, counts in found.items()), sep="\n")


_REPORTS = (humanness, expressiveness, speaking_rate, language, pronunciation, backchannels, read_back)
PARTS = {part.__name__: part for part in _REPORTS}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"fit, {', '.join(PARTS)}")
    chosen, known = parser.parse_args().parts or list(PARTS), PARTS | {"fit": fit}
    if set(chosen) - known.keys():
        parser.error(f"the parts are {', '.join(known)}")
    if not corpus_folder() or not shutil.which("espeak-ng"):
        parser.error("set VOICEPLAY_CORPUS, and put espeak-ng on the PATH")
    for part in chosen:
        print(f"\n{part}", flush=True)
        known[part]()
