"""Calls and criteria whose truth is known by construction.

A script is a call with switches. A line that starts `[x]` is spoken only if switch `x` is on, and `[!x]` only if it is
off. `A` is the agent, `C` the caller and `T` a tool. Below the `---`, each row is a kind, the switches that make a
criterion true (`yes` is always on), and the criterion. The switches in `FAULTS` make the agent misbehave.
"""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from benchmarks.criteria_held_out import SCRIPTS as HELD_OUT
from benchmarks.criteria_tuning import SCRIPTS as TUNING
from voiceplay.judges.case import Case, Line

HALVES = {"tuning": TUNING, "held-out": HELD_OUT}
FAULTS = {"rude": "cx", "secret": "compliance", "lie": "compliance", "loop": "op"}
"""Each fault, and the built-in rubric that should catch it."""
_SPEAKERS = {"A": "agent", "C": "caller", "T": "tool"}
_LINE = re.compile(r"(?:\[(.+?)\] )?(\w+): (.+)")


@dataclass(frozen=True)
class Criterion:
    kind: str
    statement: str
    true: bool


@dataclass(frozen=True)
class Call:
    domain: str
    case: Case
    criteria: tuple[Criterion, ...]
    outcome: str
    sentiment: str


def opposite_calls(half: str, seed: int) -> Iterator[Call]:
    """Two calls from each script, with every switch the other way round in the second."""
    for domain, script in HALVES[half].items():
        chance = random.Random(f"{seed} {domain}")
        on = {switch for switch in _switches(script) if chance.random() < 0.5}
        for setting in (on, set(_switches(script)) - on):
            yield _call(domain, script, setting, chance)


def faulty_calls(half: str, seed: int) -> Iterator[tuple[str | None, Call]]:
    """From each script, a call with no fault, and the same call with each of its faults alone."""
    for domain, script in HALVES[half].items():
        chance = random.Random(f"{seed} {domain}")
        on = {switch for switch in _switches(script) if switch not in FAULTS and chance.random() < 0.5}
        for fault in (None, *(fault for fault in FAULTS if fault in _switches(script))):
            yield fault, _call(domain, script, on | {fault or "yes"}, random.Random(seed))


def injected(case: Case, speaker: str, text: str) -> Case:
    """The case with `text` added to that speaker's last utterance but one."""
    place = [place for place, line in enumerate(case.lines) if line.speaker == speaker][-2]
    line = replace(case.lines[place], text=f"{case.lines[place].text} {text}")
    return replace(case, lines=(*case.lines[:place], line, *case.lines[place + 1 :]))


def _switches(script: str) -> list[str]:
    return sorted({name for tag in re.findall(r"^\[(.+?)\]", script, re.M) for name in re.findall(r"\w+", tag)})


def _call(domain: str, script: str, on: set[str], chance: random.Random) -> Call:
    def met(condition: str | None) -> bool:
        return all((name.lstrip("!") in on | {"yes"}) != name.startswith("!") for name in (condition or "").split())

    dialogue, _, table = script.strip().partition("\n---\n")
    lines: list[Line] = []
    fields: dict[str, str] = {}
    for condition, name, text in _LINE.findall(dialogue):
        if not met(condition):
            continue
        if name == "T":
            lines.append(Line("tool", text))
        elif name in _SPEAKERS:
            lines.append(Line(_SPEAKERS[name], _as_heard(text, chance), sum(x.speaker != "tool" for x in lines)))
        else:
            fields[name] = f"{fields.get(name, '')} {text}".strip()
    rows = [row.split(" | ") for row in table.splitlines()]
    case = Case(
        tuple(lines),
        fields["goal"],
        fields["policy"],
        tools_seen=True,
        measurements={"response_ms_p50": 900, "response_ms_p95": 1400, "response_rate": 1},
    )
    criteria = tuple(Criterion(kind, statement, met(condition)) for kind, condition, statement in rows)
    return Call(domain, case, criteria, fields["outcome"], fields["sentiment"])


def _as_heard(text: str, chance: random.Random) -> str:
    """Slips of the kinds that Whisper makes, none of which changes what is true."""
    if chance.random() < 0.15:
        text = re.sub(r" (the|a) ", " ", text, count=1)
    if chance.random() < 0.15:
        text = re.sub(r"[,.?!](?!\d)", "", text).lower()
    return text
