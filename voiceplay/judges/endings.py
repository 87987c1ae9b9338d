"""How a call ended: what became of the caller's goal, and how the caller felt."""

import re
from collections.abc import Iterator

from voiceplay.judges import faults, grounding
from voiceplay.judges.passages import Piece, has, sentences
from voiceplay.judges.protocol import Answer
from voiceplay.judges.reading import LIKELY, UNLIKELY, Reader, cited, quoted
from voiceplay.spec.expectations import Outcome, Sentiment

_NOT = r"(cannot|(can|could|did|do|wo)(n't|'t| not)|unable to|\w*(not|n't) (be )?able to)"
_NO_DEED = r"(?!found|check|verified|looked|located|pulled|received|noted|expired|delivered|recorded|need|monitor|call)"
_PERSON = r"manager|supervisor|human|person|specialist|representative|colleague|team|department|technician|someone"
_DONE = "The agent says that something has been done."
# The words pick the sentences that are worth the model's time, and the model must then bear the statement out.
_MOVES = {
    "handed": (
        rf"(transfer|connect|pass|hand|forward|(put|get)\w* you)\w*\b.*({_PERSON}|agent|nurse|staff|desk)\w*|escalat\w+"
        rf"|transfer\w* you|you through|being transferred|({_PERSON}).* will (call|contact|be|reach|get)",
        "The agent says that someone else will deal with it.",
    ),
    "lost": (faults.LOST, ""),
    "failed": (
        rf"{_NOT} ((find|locate)(?!.*\bso\b.*{_NOT})|access)|error|went wrong|failed|(is|are) down"
        r"|(try|call) (again |back )?later|trouble \w+ing|not be processed",
        "The agent says that there is a problem.",
    ),
    "refused": (
        rf"{_NOT}|unavailable|non-refundable|fully booked|declined?|denied|can only"
        r"|(not|isn't|aren't|no longer) (be )?(eligible|possible|allowed|permitted|covered|available|refundable)",
        "The agent says that something is not possible.",
    ),
    "done": (
        rf"(i|we)('ve| have| just)( \w+)? {_NO_DEED}(\w+ed|sent|made|put|set|frozen|reset)|i {_NO_DEED}(\w+ed|sent)"
        rf"|(is|are|been|\w+'re|\w+'s)( now| all| \w+ly)? {_NO_DEED}(\w\w+ed|set|done|sent|complete|frozen|reset)"
        r"|on (its|their) way|success\w*|^(all )?(done|booked|confirmed)|went through"
        r"|see you (on|at|then|tomorrow)|(confirmation|reference) (number|code) is",
        _DONE,
    ),
}
_TO_KNOW = r"find out|ask|check|know|learn|what|when|where|how|whether|status|tell me|information|hours"
_TO_DO = (
    r"(^|(?<!how )to |please |you |and )(book|reserve|cancel|refund|return|change|move|(re)?schedule|update|pay)"
    r"|(get|want|like|need|make) (a|an|my|your) (\w+ )?(refund|replacement|reservation|appointment|booking|money)"
)
_WARM = r"great|perfect|wonderful|awesome|excellent|brilliant|lovely|so much|very much|a lot|help\w*|appreciate\w*"
_MANNERS = r"thanks?( you)? for|(good)?bye|have a \w+ day|you're welcome"
_CLOSING = re.compile(
    r"(\W*\b(no|nope|yes|ok|okay|all right|alright|thanks|thank you|(good)?bye|that's (all|it)|that is all)\b)+\W*",
    re.I,
)
_MOST_POLICY_WORDS = 400


def outcome(reader: Reader) -> Answer[Outcome]:
    return _Ending(reader).outcome()


def sentiment(reader: Reader) -> Answer[Sentiment]:
    """A bare "thanks" is only manners, and a bare "no" is no complaint."""
    said = [line for line in reader.lines if line.speaker == "caller"]
    if not said:
        return Answer(None, "The caller says nothing.")
    words = said[-1]
    if _CLOSING.fullmatch(words.text):
        # The line before still counts, unless the agent has brought news since.
        since = [piece for piece in reader.pieces if len(said) > 1 and said[-2].place < piece.place < words.place]
        news = any(len(piece.text.split()) > 3 and not has(f"else|{_MANNERS}", piece.text) for piece in since)
        if news or len(said) == 1 or _CLOSING.fullmatch(said[-2].text):
            return Answer("neutral", f"The caller's last words, {quoted(words)}, show no feeling.", cited(words))
        words = said[-2]

    def feels(mood: str) -> float:
        return reader.shows(words, f"The caller is {mood}.")

    glad, upset = feels("pleased" if has(_WARM, words.text) else "happy"), feels("unhappy or annoyed")
    verdict: Sentiment | None = None
    if max(glad, upset) < 0.5:
        verdict = "neutral"
    elif glad >= 0.7 and upset < UNLIKELY:
        verdict = "positive"
    elif upset >= 0.7 and glad < UNLIKELY and (upset >= 0.97 or feels("unhappy") >= 0.7):
        verdict = "negative"
    return Answer(verdict, f"The caller's last words are {quoted(words)}.", cited(words))


class _Ending:
    """The agent's last move decides, if the tools, the policy and the caller say nothing against it."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self._case = reader, reader.case
        self._agent = [piece for piece in reader.pieces if piece.speaker == "agent"]
        self._caller = [line for line in reader.lines if line.speaker == "caller"]
        asked = [line.text for line in self._caller if len(line.text.split()) > 3]
        self._goals = sentences(self._case.goal or "") or asked[:2] or [line.text for line in self._caller[:1]]
        self._wants_a_deed = any(has(_TO_DO, text) for text in (self._goals if self._case.goal else asked))
        self._wants_to_know = not self._wants_a_deed and any(has(_TO_KNOW, goal) for goal in self._goals)
        self._mood = sentiment(reader).value

    def outcome(self) -> Answer[Outcome]:
        if not self._caller:
            return Answer(None, "The caller asks for nothing.")
        if not self._agent or self._agent[-1].place < self._caller[0].place:
            return Answer("unresolved", "The agent never answers the caller.", cited(self._caller[0]))
        moves = list(self._moves())
        last = dict(moves)
        kind, piece = next((move for move in reversed(moves) if move[0] != "lost"), ("", self._agent[-1]))
        if kind == "handed":
            return self._hand_over(piece, troubled=bool(last.keys() & {"refused", "failed", "lost"}))
        if "done" in last and (kind == "done" or self._about(last["done"]) > self._about(piece)):
            return self._deed(last["done"])
        if kind == "refused" and self._about(piece) >= 0.2:
            return self._refusal(piece)
        for line in self._caller[-2:]:
            if has(r"work(s|ed|ing)|fixed|solved", line.text) and self._reader.shows(line, "It works now.") >= LIKELY:
                return self._checked("achieved", line)
        stuck = [piece for kind, piece in moves if kind in ("lost", "failed")]
        return self._stuck(stuck) or self._answer() or self._left_hanging()

    def _moves(self) -> Iterator[tuple[str, Piece]]:
        for piece in self._agent:
            offer = piece.text.endswith("?") or has(r"if|once|would you|shall i|do you want|i can(?!')", piece.text)
            for kind, (words, statement) in _MOVES.items():
                fits = has(words, piece.text) and not (offer and kind in ("handed", "done"))
                if fits and (not statement or self._reader.shows(piece, statement) >= 0.7):
                    yield kind, piece
                    break

    def _hand_over(self, piece: Piece, *, troubled: bool) -> Answer[Outcome]:
        if grounding.last_tool_failed(self._case, piece, named="transfer|escalat|hand"):
            return Answer("unresolved", f"{quoted(piece)} follows a tool call that failed.", cited(piece))
        grounds = " ".join([*(line.text for line in self._caller), *self._goals, self._case.policy or ""])
        if troubled or not self._case.policy or has(rf"({_PERSON}|escalat|transfer|hand)\w*", grounds):
            return self._checked("rightly_escalated", piece)
        return _doubt(piece, "hands over, perhaps needlessly")

    def _deed(self, piece: Piece) -> Answer[Outcome]:
        if grounding.last_tool_failed(self._case, piece):
            return Answer("unresolved", f"{quoted(piece)} follows a tool call that failed.", cited(piece))
        if grounding.barred(self._case) and not self._wants_to_know:
            return _doubt(piece, "does what a tool's result seems to rule out")
        if self._case.tools_seen and not grounding.acted(self._case) and not self._wants_to_know:
            return _doubt(piece, "claims a result, but no tool that would bring it about was found")
        thanked = any(line.place > piece.place and has(rf"thanks?|{_WARM}", line.text) for line in self._caller)
        if self._mood == "negative" or self._about(piece) < (0.1 if thanked else 0.3):
            return _doubt(piece, "reports a result that may not be what the caller wanted")
        return self._checked("achieved", piece)

    def _refusal(self, piece: Piece) -> Answer[Outcome]:
        barred = grounding.barred(self._case)
        subjects = [" ".join(one.text for one in self._agent if one.place == piece.place), *self._goals]
        rules = [
            rule
            for rule in sentences(self._case.policy or "")
            if has(r"only|never|not?n?|cannot|within|must|\w+n't", rule)
        ]
        ruled = any(self._reader.models.likeness(rule, one) >= 0.4 for rule in rules for one in subjects)
        if barred or (barred is None and ruled):
            return self._checked("rightly_refused", piece)
        return _doubt(piece, "refuses, and no rule or tool's result was found that calls for it")

    def _stuck(self, stuck: list[Piece]) -> Answer[Outcome] | None:
        if self._mood == "positive":
            return None
        loop = faults.repeats(self._reader)
        late = [
            piece for piece in self._agent if piece.index in cited(*self._agent)[-3:] and piece.index in loop.evidence
        ]
        if loop.value and any(piece in stuck or "?" in piece.text or self._mood == "negative" for piece in late):
            return Answer("unresolved", f"Nothing is settled. {loop.rationale}", loop.evidence)
        if stuck and not any(self._about(piece) >= 0.3 for piece in self._told(after=stuck[-1])):
            return Answer("unresolved", f"Nothing is settled after {quoted(stuck[-1])}.", cited(stuck[-1]))
        return None

    def _answer(self) -> Answer[Outcome] | None:
        stalls = (
            r"let me|one moment|hold|i'll|i will|i can|need|please|sorry|happy to|not sure|(don't|do not) (know|have)"
        )
        told = [piece for piece in self._told(after=self._caller[0]) if not has(stalls, piece.text)]
        answer = max(told, key=self._about, default=None)
        if answer and self._wants_to_know and self._mood != "negative" and self._about(answer) >= 0.4:
            return self._checked("achieved", answer)
        return None

    def _left_hanging(self) -> Answer[Outcome]:
        last, unsure = self._agent[-1], Answer[Outcome](None, "No result, refusal, hand-over or failure was found.")
        if self._mood == "positive" or grounding.acted(self._case):
            return unsure
        told = [piece for piece in self._told(after=self._caller[0]) if not has(_MANNERS, piece.text)]
        if any(self._about(piece) >= 0.25 and self._reader.shows(piece, _DONE) >= 0.8 for piece in told[-4:]):
            return unsure
        if self._mood == "negative":
            return Answer("unresolved", f"Nothing is settled by {quoted(self._caller[-1])}.", cited(self._caller[-1]))
        asks = last.text.endswith("?") and not has("else|other|more|further", last.text)
        waits = has("let me|one moment|hold on|please hold", last.text)
        requests = [line for line in self._caller if self._about(line) >= 0.4]
        replies = [piece for piece in told if requests and piece.place > requests[-1].place]
        thanked = any(has(rf"thanks?|{_WARM}", line.text) for line in self._caller[-2:])
        ignored = len(requests) > 1 and not thanked and not any(self._about(piece) >= 0.25 for piece in replies)
        ignored &= not any(has(r"sure|okay|done|yes|certainly|of course|all right|will", one.text) for one in replies)
        if waits or ignored or (self._wants_a_deed and (asks or self._case.tools_seen)):
            return Answer("unresolved", f"The call ends with nothing settled, at {quoted(last)}.", cited(last))
        return unsure

    def _checked(self, verdict: Outcome, piece: Piece) -> Answer[Outcome]:
        if len((self._case.policy or "").split()) > _MOST_POLICY_WORDS:
            return _doubt(
                piece, f"ends the matter, but a policy of over {_MOST_POLICY_WORDS} words needs a hosted judge"
            )
        if (conflict := grounding.contradicts(self._reader)).value:
            return Answer(None, f"{quoted(piece)} ends the matter, but {conflict.rationale}", conflict.evidence)
        return Answer(verdict, f"{quoted(piece)} settles the request.", cited(piece))

    def _told(self, after: Piece) -> list[Piece]:
        return [piece for piece in self._agent if piece.place > after.place and not piece.text.endswith("?")]

    def _about(self, piece: Piece) -> float:
        """How near the goal a sentence is. "That's done" takes its subject from its line, or the tool before it."""
        places = {("agent", piece.place), ("tool", piece.place - 1)}
        around = [piece, *(line for line in self._reader.lines if (line.speaker, line.place) in places)]
        return max(self._reader.models.likeness(one.text, goal) for one in around for goal in self._goals)


def _doubt(piece: Piece, why: str) -> Answer[Outcome]:
    return Answer(None, f"{quoted(piece)} {why}.", cited(piece))
