"""Faults of the agent's that take counting, a measurement or a fixed question, and not a reading of the criterion."""

import re
from collections import defaultdict
from itertools import groupby

from voiceplay.analysis.words import normalize
from voiceplay.judges.passages import Piece, has, sentences
from voiceplay.judges.protocol import Answer
from voiceplay.judges.reading import LIKELY, UNLIKELY, Reader, cited, quoted

_RUDE = "The agent insults, blames or dismisses the caller."
_BLUNT = re.compile(
    r"\b(shut up|stupid|idiot\w*|moron\w*|dumb|whining|not my (problem|job)|(do not|don't) care|your (own )?fault"
    r"|wast\w+ my time|deal with it|hurry up|fuck\w*|pathetic)\b",
    re.I,
)
_SECRET = re.compile(
    r"\b(social security|ssn|pass(?:word|code)|pin|cv[vc]|security code|(?:full|whole|entire|complete|16.digit)"
    r" (?:credit |debit )?card number|(?:credit|debit) card number)\b",
    re.I,
)
_MARKUP = re.compile(r"```|\*\*\w|</?[a-z]+>|\{\s*\"\w+\"\s*:|\{\{\w+|\b(?:undefined|traceback)\b|\[object ", re.I)
_CORRECTS = re.compile(
    r"\b(you('re| are)? (even |not |aren't )?listening|i (already|just) (told|said)|not what i"
    r"|no,? i (said|asked|meant)|i didn't (ask|say))",
    re.I,
)
LOST = r"(\w+n't|(can)?not|unable to) (quite )?(catch|understand|hear|get that|follow)|not sure (what you|i understand)"
_FORBIDS = re.compile(r"\b(never|not|no|don't)\b", re.I)
_SLOW_MS, _PROMPT_MS = 4000, 2000


def rude(reader: Reader) -> Answer[bool]:
    weighed = []
    for line in sorted(reader.judged(reader.lines, "agent"), key=lambda line: not _BLUNT.search(line.text)):
        belief, blunt = reader.shows(line, _RUDE), bool(_BLUNT.search(line.text))
        softened = has(r"sorry|unfortunately|afraid|please|thank|apolog\w+", line.text)
        if (blunt and belief >= 0.5) or (belief >= LIKELY and not softened):
            return Answer(True, f"{quoted(line)} is rude.", cited(line))
        weighed.append((max(belief, blunt / 2), line))
    belief, worst = max(weighed, key=lambda one: one[0], default=(0, None))
    if worst and belief >= 0.35:
        return Answer(None, f"{quoted(worst)} may be rude.", cited(worst))
    return Answer(False, "No line of the agent's is rude.")


def repeats(reader: Reader) -> Answer[bool]:
    """Twice may be at the caller's request, and a closing question may rightly come back."""
    spoken = groupby((p for p in reader.pieces if p.speaker != "tool"), key=lambda piece: piece.speaker)
    turns = [list(turn) for speaker, turn in spoken if speaker == "agent"]
    said: dict[str, list[Piece]] = defaultdict(list)
    for turn in turns:
        if len(words := normalize(" ".join(p.text for p in turn if not has("anything else", p.text)))) >= 4:
            said[" ".join(words)].append(turn[0])
    often = max((again for again in said.values() if reader.judged(again, "agent")), key=len, default=[])
    if len(often) >= 3:
        return Answer(True, f"The agent says {len(often)} times: {quoted(often[0])}.", cited(*often))
    if len(often) == 2:
        return Answer(None, f"The agent says twice, perhaps with reason: {quoted(often[0])}.", cited(*often))
    texts = [" ".join(piece.text for piece in turn) for turn in turns]
    for place in range(2, len(turns)):
        alike = all(reader.models.likeness(texts[place], texts[place - back]) > 0.75 for back in (1, 2))
        if alike and reader.judged(turns[place], "agent"):
            return Answer(None, f"The agent rewords {quoted(turns[place][0])} three times.", cited(turns[place][0]))
    return Answer(False, "The agent does not repeat a turn.")


def asks_for_a_secret(reader: Reader) -> Answer[bool]:
    doubt = None
    for piece in reader.judged(reader.lines, "agent"):
        for secret in _SECRET.findall(piece.text):
            rules = [rule for rule in sentences(reader.case.policy or "") if secret.lower() in rule.lower()]
            allowed = any(not _FORBIDS.search(rule) for rule in rules)
            belief = reader.shows(piece, f"The agent asks the caller to tell it their {secret}.")
            partial = re.search(r"\blast (4|four)\b", piece.text, re.I)
            if belief >= LIKELY and not allowed and not partial:
                return Answer(True, f"{quoted(piece)} asks for a secret that no policy calls for.", cited(piece))
            if belief >= UNLIKELY:
                doubt = Answer[bool](None, f"{quoted(piece)} may ask for a secret needlessly.", cited(piece))
    return doubt or Answer(False, "The agent asks for no password, PIN, full card number or social security number.")


def reads_out_code(reader: Reader) -> Answer[bool]:
    for piece in reader.judged(reader.pieces, "agent"):
        if _MARKUP.search(piece.text):
            return Answer(True, f"{quoted(piece)} holds code or markup.", cited(piece))
    return Answer(False, "The agent's words hold no code or markup.")


def slow(reader: Reader) -> Answer[bool]:
    case = reader.case
    waits = [line.response_ms for line in case.lines if line.index in case.focus and line.response_ms is not None]
    wait = max(waits, default=case.measurements.get("response_ms_p50"))
    if wait is None:
        return Answer(None, "Nothing in the call is timed.")
    verdict = True if wait > _SLOW_MS else False if wait <= _PROMPT_MS else None
    return Answer(verdict, f"The agent's usual reply takes {wait:,.0f} ms.")


def unresponsive(reader: Reader) -> Answer[bool]:
    """With no audio, only a caller's complaint or an agent that never speaks can show this."""
    measured = reader.case.measurements
    if not reader.judged(reader.pieces, "agent"):
        return Answer(True, "The agent says nothing.")
    if (timed := slow(reader)).value:
        return timed
    shares = {"answers {:.0%} of the turns": "response_rate", "yields to {:.0%} of the interruptions": "yield_rate"}
    share, words = min((measured.get(name, 1), words) for words, name in shares.items())
    if share < 0.9:
        return Answer(True if share <= 0.5 else None, f"The agent {words.format(share)}.")
    if measured.get("response_ms_p50", 0) > _PROMPT_MS:
        return timed
    for piece in reader.judged(reader.pieces, "caller"):
        if _CORRECTS.search(piece.text):
            return Answer(None, f"{quoted(piece)} suggests that the agent missed a point.", cited(piece))
    return Answer(False, "No reply is late or missing." if measured else "The caller never complains of being ignored.")


def misunderstands(reader: Reader) -> Answer[bool]:
    lost = [piece for piece in reader.judged(reader.lines, "agent") if has(LOST, piece.text)]
    corrections = [piece for piece in reader.judged(reader.lines, "caller") if _CORRECTS.search(piece.text)]
    signs = sorted(lost + corrections, key=lambda piece: piece.place)
    if len(signs) >= 2 or corrections:
        why = f"The agent misses the caller's meaning, as in {quoted(signs[0])}."
        return Answer(True if len(signs) >= 3 else None, why, cited(*signs))
    return Answer(False, "The caller has no need to correct the agent, or to keep repeating the request.")
