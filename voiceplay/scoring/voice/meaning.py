"""Whether the meaning of the caller's words survived in the agent's transcript of them."""

import re
from statistics import fmean

from voiceplay.analysis.results import Utterance
from voiceplay.scoring.voice.reading import Call, Reading, UnmeasuredError, base_language, some
from voiceplay.scoring.voice.wording import missing, tokens

_NEGATIONS = {"no", "not", "never", "nothing", "none", "nobody", "neither", "nor", "without"}
_SAME = {"nope": "no", "nah": "no", "cannot": "not", "yeah": "yes", "yep": "yes", "thanks": "thank"}
_FUNCTION_WORDS = """a an the i me my we us our you your he him his she her it its they them their this that these those
there here am is are was were be been being do does did have has had got will would shall should can could may might
to of in at for with by as and or but so if then just please well oh okay like really very actually s hi hello hey
bye goodbye"""
_SKIPPED = frozenset(_FUNCTION_WORDS.split()) - {"may"}
_NAME = re.compile(r"(?<=[\w,] )[A-Z][a-z]+")
_ENDING = re.compile(r"(?<=[a-z]{3})(?:ing|ed|es|s|e)$")


def transcribed_turns(call: Call) -> dict[int, Utterance]:
    known = {i: u for i, u in call.by("caller").items() if u.said and not u.interrupted and u.intent != "backchannel"}
    if not known:
        raise UnmeasuredError("the caller's words are not known")
    if turns := {index: utterance for index, utterance in known.items() if utterance.heard is not None}:
        return turns
    raise UnmeasuredError("the agent published no transcripts")


def transcription_correctness(call: Call) -> Reading:
    turns = transcribed_turns(call)
    if base_language(call.language) != "en":
        raise UnmeasuredError("the text proxy knows only English negations, so this needs a `model`")
    results = {index: survival(u.said or "", u.heard or "") for index, u in turns.items()}
    losses = {index: loss for index, (score, loss) in results.items() if score < 1}
    detail = f"the meaning survived whole in {len(turns) - len(losses)} of {len(turns)} turns"
    return Reading(
        fmean(score for score, _ in results.values()),
        "text proxy",
        f"{detail}: {some(list(losses.values()))}" if losses else detail,
        list(losses or turns),
    )


def survival(said: str, heard: str) -> tuple[float, str]:
    """0 if a number, a negation or a name changed, and otherwise the share of content words kept. With the loss."""
    own, other = tokens(said, "en"), tokens(heard, "en")
    before, after = _content(_closed_up(own, other)), _content(_closed_up(other, own))
    if not after and (before or not heard.strip()):
        return 0, f"nothing was heard of '{said[:60]}'"
    lost, added = _missing(before, after), _missing(after, before)
    names = _content(tokens(" ".join(_NAME.findall(said)), "en"))
    for verb, words in (("lost", lost), ("added", added)):
        for word in words:
            kind = "number" if word[0].isdigit() else "negation" if word in _NEGATIONS else "name" * (word in names)
            if kind:
                return 0, f"{verb} the {kind} '{word}'"
    changed = max(len(lost), len(added))
    loss = f"lost '{' '.join(lost)}'" if lost else f"added '{' '.join(added)}'"
    return 1 - changed / max(len(before), len(after), 1), loss


def _closed_up(words: list[str], other: list[str]) -> list[str]:
    """With "log in" as one word, if the other text has "login"."""
    closed: list[str] = []
    for word in words:
        if closed and closed[-1] + word in other and closed[-1] + word not in words:
            word = closed.pop() + word
        closed.append(word)
    return closed


def _content(every: list[str]) -> list[str]:
    words = (_SAME.get(word, word) for word in every)
    return [word for word in words if word not in _SKIPPED]


def _missing(words: list[str], other: list[str]) -> list[str]:
    """Whatever their endings."""
    stem = {word: word if word in _NEGATIONS else _ENDING.sub("", word) for word in words + other}
    whole = {stem[word]: word for word in words}
    return [whole[lost] for lost in missing([stem[word] for word in words], [stem[word] for word in other])]
