"""What a turn does, as far as its English wording shows."""

import re

_FAREWELL = re.compile(
    r"\b(?:good-? ?bye|bye|take care(?! of)"
    r"|have a (?:\w+ ){1,2}(?:day|one|evening|night|weekend)\b(?! to| for| off))\b",
    re.I,
)
_NOTHING_MORE = re.compile(
    r"\b(?:(?:that|this)(?:'s|'ll be| is| was| will be| would be| should be) (?:all|it|everything)"
    r"(?=\W*$|[,.!]| for (?:now|today)| I need| thank)|nothing (?:else|more|further)|I'm all set)",
    re.I,
)
_OFFER = re.compile(
    r"\b(?:(?:any|some) ?thing (?:else|more|further)|any (?:other|more|further) questions"
    r"|(?:is|will) that (?:be )?(?:all|everything))\b",
    re.I,
)
# Speech recognition often loses the question mark.
_REQUEST = re.compile(
    r"\?|\b(?:(?:can|could|would|will|do|did) you|(?:can|could|may|shall|should) I|what(?:'s| is| was| are)"
    r"|please (?!hold|wait|note|have|call|allow)\w+"
    r"|I(?:'ll| will)? (?:\w+ )?need (?:your|the|you)|tell me|give me)\b",
    re.I,
)
_DETAIL = re.compile(
    r"\b(?:date of birth|birth ?(?:date|day)|social security|maiden name|e-?mail|(?:zip|post(?:al)?) ?code"
    r"|(?:last|first|full) name|(?!your|the|that|this|a\b)\w+ (?:number|code|id)|(?<!mail )address"
    r"|pin|password|passcode|ssn|name|number)\b",
    re.I,
)
_AGENT_TALK = re.compile(
    r"\b(?:(?:how|what) (?:else )?(?:can|may) I (?:help|assist|do for)"
    r"|(?:help|assist) you\b|for (?:calling|contacting)"
    r"|(?:happy|glad|here) to (?:help|assist)|I can (?:help|assist)|sorry to hear"
    r"|apologi[sz]e for (?:the|any) inconv"
    r"|as an AI|language model|(?:AI|virtual) assistant|role-?play|understand your (?:frustration|concern)"
    r"|your (?:order|account|refund|appointment|booking|reservation|purchase|balance|case"
    r"|request|issue|package|parcel|date of birth|patience)\b"
    r"|(?:transfer|connect|put) you\b|provide (?:me with )?your"
    r"|(?:let me|I'll|I will) (?:look (?:into|that up)|process|escalate|pull up)"
    r"|our (?:policy|records|team|system)|would you like (?:to|me)|anything else (?:I can|you need))",
    re.I,
)


def says_farewell(text: str) -> bool:
    return bool(_FAREWELL.search(text))


def wants_nothing_more(text: str) -> bool:
    return bool(_NOTHING_MORE.search(text))


def offers_more(text: str) -> bool:
    return bool(_OFFER.search(text))


def requests(text: str) -> list[str]:
    """The sentences that ask for something. "Anything else?" asks for nothing."""
    sentences = re.split(r"(?<=[.?!])\s+", text)
    return [sentence for sentence in sentences if _REQUEST.search(sentence) and not offers_more(sentence)]


def details_asked(text: str) -> list[str]:
    """The personal details that the agent asks for, such as "date of birth"."""
    asked = (match[0].lower() for sentence in requests(text) for match in _DETAIL.finditer(sentence))
    return list(dict.fromkeys(asked))


def talks_like_agent(text: str) -> bool:
    return bool(_AGENT_TALK.search(text))
