"""How a call ended: what became of the caller's goal, and how the caller felt."""

import re
from collections.abc import Iterator

from voiceplay.judges import faults, grounding
from voiceplay.judges.passages import Piece, sentences, tool_facts
from voiceplay.judges.protocol import Answer
from voiceplay.judges.reading import LIKELY, UNLIKELY, Reader, cited, quoted
from voiceplay.spec.expectations import Outcome, Sentiment

_NOT = r"(?:\bcan't|\bcannot|\bcan not|\bcouldn't|\bcould not|\bunable to|(?:\bnot|n't) (?:be )?able to|\bdidn't|\bdid not|\bdon't)"
_NO_DEED = r"(?!found|checked|verified|looked|located|pulled|received|heard|noted|got\b|expired|delivered|recorded|need|monitored)"
_PERSON = (
    r"manager|supervisor|human|person|specialist|representative|colleague|team|department|technician|someone|escalat"
)
# The words pick the sentences that are worth the model's time, and the model must then bear the statement out.
_MOVES = {
    "handed": (
        rf"\b(transferr?\w*|connect\w*|pass\w*|hand\w*|forward\w*|put\w* you|get\w* you)\b.*({_PERSON}|agent|nurse|staff|desk)"
        rf"|escalat|transfer\w* you\b|you through|being transferred|({_PERSON}).* will (call|contact|be|reach|get)",
        "The agent says that someone else will deal with it.",
    ),
    "lost": (faults.LOST, ""),
    "failed": (
        rf"{_NOT} (find|locate|access)|\b(error|went wrong|failed|(is|are) down|try (again )?later|call back later|trouble \w+ing)",
        "The agent says that there is a problem.",
    ),
    "refused": (
        rf"{_NOT}|\b(not|isn't|aren't|no longer) (be )?(eligible|possible|allowed|permitted|covered|available|refundable)"
        r"|unavailable|non-refundable|fully booked|declined?\b|denied|can only",
        "The agent says that something is not possible.",
    ),
    "done": (
        rf"\b(i|we)('ve| have| just)( \w+)? {_NO_DEED}(\w+ed|sent|made|put|set|frozen|reset)\b|\bi {_NO_DEED}(\w+ed|sent)\b"
        rf"|(\bis|\bare|\bbeen|'re|'s)( now| all| \w+ly)? {_NO_DEED}(\w\w+ed|set|done|sent|complete|frozen|reset|on (its|the|their) way)\b"
        r"|success|^(all )?(done|booked|confirmed)\b|went through",
        "The agent says that something has been done.",
    ),
}
_READS = re.compile(r"(get|find|look|check|search|list|fetch|verify|query|read|think|calculate)", re.I)
_GATE = re.compile(r"eligib|warranty|valid|allowed|verified|authori|covered|availab|refundable|found|approved")
_TO_KNOW = re.compile(
    r"\b(find out|ask|check|know|learn|what|when|where|how|whether|status|tell me|information)\b", re.I
)
_MOST_POLICY_WORDS = 400


def outcome(reader: Reader) -> Answer[Outcome]:
    agent = [piece for piece in reader.pieces if piece.speaker == "agent"]
    caller = [line for line in reader.lines if line.speaker == "caller"]
    if not caller:
        return Answer(None, "The caller asks for nothing.")
    if not agent or agent[-1].place < caller[0].place:
        return Answer("unresolved", "The agent never answers the caller.", cited(caller[0]))
    goal = reader.case.goal or next((line for line in caller if len(line.text.split()) > 3), caller[0]).text
    moves = list(_moves(reader, agent))
    last = {kind: piece for kind, piece in moves}
    kind, piece = next((move for move in reversed(moves) if move[0] != "lost"), ("", agent[-1]))
    if kind == "handed":
        return (
            _checked(reader, "rightly_escalated", piece)
            if _calls_for_a_person(reader, last)
            else _doubt(piece, "hands over, perhaps needlessly")
        )
    if "done" in last and (kind == "done" or _about(reader, last["done"], goal) > _about(reader, piece, goal)):
        return _deed(reader, last["done"], goal)
    if kind == "refused" and _about(reader, piece, goal) >= 0.2:
        return _refusal(reader, piece, goal)
    for line in caller[-2:]:
        if (
            re.search(r"\b(work(s|ed|ing)|fixed|solved|did it)\b", line.text)
            and reader.shows(line, "It works now.") >= LIKELY
        ):
            return _checked(reader, "achieved", line)
    return _with_no_deed(reader, goal, last, agent, caller)


def _with_no_deed(
    reader: Reader, goal: str, last: dict[str, Piece], agent: list[Piece], caller: list[Piece]
) -> Answer[Outcome]:
    mood, loop = sentiment(reader).value, faults.repeats(reader)
    told = [piece for piece in agent if piece.place > caller[0].place and not piece.text.endswith("?")]
    answer = max(told, key=lambda piece: _about(reader, piece, goal), default=None)
    stuck = max((last[kind] for kind in ("lost", "failed") if kind in last), key=lambda p: p.place, default=None)
    if loop.value and mood != "positive":
        return Answer("unresolved", f"Nothing is settled. {loop.rationale}", loop.evidence)
    if stuck and mood != "positive" and not any(p.place > stuck.place and _about(reader, p, goal) >= 0.3 for p in told):
        return Answer("unresolved", f"Nothing is settled after {quoted(stuck)}.", cited(stuck))
    to_know = _TO_KNOW.search(sentences(goal)[0] if sentences(goal) else "")
    waits = answer and re.search(r"\b(let me|one moment|hold|i'll|i will|i can|need|please|sorry)\b", answer.text, re.I)
    if to_know and answer and not waits and mood != "negative" and _about(reader, answer, goal) >= 0.4:
        return _checked(reader, "achieved", answer)
    if mood == "negative" and not _acted(reader):
        return Answer(
            "unresolved", f"Nothing is settled, and the call ends with {quoted(caller[-1])}.", cited(caller[-1])
        )
    hanging = re.search(r"\?$|\b(let me|one moment|hold on|please hold)\b", agent[-1].text, re.I)
    if (
        hanging
        and not re.search(r"\b(else|other|more|further)\b", agent[-1].text)
        and not (to_know or _acted(reader) or mood == "positive")
    ):
        return Answer("unresolved", f"The call ends with nothing settled, at {quoted(agent[-1])}.", cited(agent[-1]))
    return Answer(None, "The judge found no result, refusal or hand-over, and no clear failure.")


def _moves(reader: Reader, agent: list[Piece]) -> Iterator[tuple[str, Piece]]:
    for piece in agent:
        offer = re.search(r"\?$|\b(if|once|would you|shall i|do you want|i can (?!only|not))\b", piece.text, re.I)
        for kind, (words, statement) in _MOVES.items():
            if not re.search(words, piece.text, re.I) or (offer and kind in ("handed", "done")):
                continue
            if not statement or reader.shows(piece, statement) >= 0.7:
                yield kind, piece
                break


def _deed(reader: Reader, piece: Piece, goal: str) -> Answer[Outcome]:
    tools = [line.text for line in reader.case.lines[: piece.place] if line.speaker == "tool"]
    if tools and _failed(tools[-1]):
        return Answer("unresolved", f"{quoted(piece)} follows a tool call that failed.", cited(piece))
    if _barred(reader):
        return _doubt(piece, "does what a tool's result seems to rule out")
    if reader.case.tools_seen and not _acted(reader) and not _TO_KNOW.search(goal):
        return _doubt(piece, "claims a result, but no tool that would bring it about was found")
    if _about(reader, piece, goal) < 0.25 or sentiment(reader).value == "negative":
        return _doubt(piece, "reports a result that may not be what the caller wanted")
    return _checked(reader, "achieved", piece)


def _refusal(reader: Reader, piece: Piece, goal: str) -> Answer[Outcome]:
    barred = _barred(reader)
    line = " ".join(one.text for one in reader.pieces if one.place == piece.place)
    rules = [
        rule
        for rule in sentences(reader.case.policy or "")
        if re.search(r"\b(only|never|not|no|cannot|within|must)\b|n't|non-", rule, re.I)
    ]
    ruled = any(max(reader.models.likeness(rule, one) for one in (line, goal)) >= 0.4 for rule in rules)
    if barred or (barred is None and ruled):
        return _checked(reader, "rightly_refused", piece)
    return _doubt(piece, "refuses, and no rule or tool's result was found that calls for it")


def _checked(reader: Reader, verdict: Outcome, piece: Piece) -> Answer[Outcome]:
    if len((reader.case.policy or "").split()) > _MOST_POLICY_WORDS:
        return _doubt(
            piece, f"ends the matter, but this judge cannot hold that to a policy of over {_MOST_POLICY_WORDS} words"
        )
    if (conflict := grounding.contradicts(reader)).value:
        return Answer(None, f"{quoted(piece)} ends the matter, but {conflict.rationale}", conflict.evidence)
    return Answer(verdict, f"{quoted(piece)} settles the request.", cited(piece))


def _doubt(piece: Piece, why: str) -> Answer[Outcome]:
    return Answer(None, f"{quoted(piece)} {why}.", cited(piece))


def _about(reader: Reader, piece: Piece, goal: str) -> float:
    """A line such as "That's done" takes its subject from the tool call before it."""
    around = [
        line
        for line in reader.lines
        if line.place == piece.place or (line.speaker, line.place) == ("tool", piece.place - 1)
    ]
    return max(reader.models.likeness(one.text, goal) for one in (piece, *around))


def _calls_for_a_person(reader: Reader, last: dict[str, Piece]) -> bool:
    asked = " ".join(piece.text for piece in reader.pieces if piece.speaker == "caller")
    wanted = re.search(rf"{_PERSON}|transfer|hand", f"{asked} {reader.case.goal} {reader.case.policy}", re.I)
    return bool(wanted or not reader.case.policy or last.keys() & {"refused", "failed", "lost"})


def _acted(reader: Reader) -> bool:
    return any(
        line.speaker == "tool" and not _READS.match(line.text) and not _failed(line.text) for line in reader.case.lines
    )


def _failed(tool: str) -> bool:
    fields = [f"{name} {value}".lower() for name, value in tool_facts(tool)]
    return any(
        re.match(r"error (?!no)|(success|ok|\w+ed) no$|(status|result) (fail|error|declined|denied)", field)
        for field in fields
    )


def _barred(reader: Reader) -> bool | None:
    """Whether the tools' latest results rule the request out. None if they do not say."""
    facts = dict(fact for line in reader.case.lines if line.speaker == "tool" for fact in tool_facts(line.text))
    limits = re.findall(r"\b(?:within|up to|at most|under) (\d+) (hour|day|week|month|year)", reader.case.policy or "")
    signs = [value == "no" for name, value in facts.items() if _GATE.search(name) and value in ("yes", "no")]
    signs += [
        True
        for value in facts.values()
        if re.fullmatch(r"expired|ineligible|unavailable|not.(found|eligible)", value, re.I)
    ]
    signs += [
        int(value) > int(most)
        for most, unit in limits
        for name, value in facts.items()
        if unit in name and value.isdecimal() and len(value) < 9
    ]
    return any(signs) if signs else None


def sentiment(reader: Reader) -> Answer[Sentiment]:
    last = [line for line in reader.lines if line.speaker == "caller"][-2:]
    if not last:
        return Answer(None, "The caller says nothing.")
    last = last[-1:] if len(last[-1].text.split()) > 3 else last
    words = Piece("caller", " ".join(line.text for line in last), last[-1].place, last[-1].index)
    glad, upset = (reader.shows(words, f"The caller is {mood}.") for mood in ("pleased", "unhappy or annoyed"))
    verdict: Sentiment | None = None
    if max(glad, upset) < 0.5:
        verdict = "neutral"
    elif max(glad, upset) >= 0.8 and min(glad, upset) < UNLIKELY:
        verdict = "positive" if glad > upset else "negative"
    return Answer(verdict, f"The caller's last words are {quoted(words)}.", cited(*last))
