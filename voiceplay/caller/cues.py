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
    r"|(?:is|will) that (?:be )?(?:all|everything)|(?:what|how) else (?:can|may) I)\b",
    re.I,
)
# Speech recognition often loses the question mark.
_REQUEST = re.compile(
    r"\?|\b(?:(?:can|could|would|will|do|did) you|(?:can|could|may|shall|should) I|what(?:'s| is| was| are)"
    r"|please (?!hold|wait|note|have|call|allow|bear)\w+"
    r"|I(?:'ll| will)? (?:\w+ )?need (?:your|the|you)|tell me|give me)\b",
    re.I,
)
_DETAIL = re.compile(
    r"\b(?:date of birth|birth ?(?:date|day)|social security(?: number)?|e-?mail(?: address)?|postcode"
    r"|address|(?:maiden|last|first|full|company|product|business"
    r"|(?!what)\w+'s) name|pin(?: number| code)?|password"
    r"|(?!(?:your|the|that|this|a|what|which)\b)\w+ (?:number|code|id)|passcode|ssn"
    r"|(?:name|number)(?! of))\b",
    re.I,
)
_PROPOSAL = re.compile(
    r"\b(?:would you like|do you want|want me to|(?:shall|should) I|how about"
    r"|(?:can|may) I (?:send|text|e-?mail|transfer|connect|book|offer))\b",
    re.I,
)
_INVITATION = re.compile(r"\b(?:how|what) (?:can|may) (?:I|we) (?:help|assist|do for)\b", re.I)
_RECALL = re.compile(r"\b(?:when|where|who|how (?:much|long|many)|what)\b[^.?]*\b(?:did|was|were|have) ", re.I)
_AGREEMENT = re.compile(r"^(?:yes|yeah|yep|correct|right)\b|\b(?:that's|that is) (?:right|correct|it)\b", re.I)
_SIGN_OFF = re.compile(r"\bthank(?:s| you) for (?:calling|your call)\W*$", re.I)
_HOLD = re.compile(
    r"\b(?:(?:one|a) (?:moment|second|minute)|hold on|please (?:hold|wait)|bear with"
    r"|let me (?:check|look|see))\b",
    re.I,
)
_REFUSAL = re.compile(
    r"\b(?:can't|cannot|can not|unable|(?:not|won't be) (?:able|eligible|possible)|denied|declined)\b"
    r"(?! (?:to )?(?:hear|find|understand|catch|locate))",
    re.I,
)
_AGENT_TALK = re.compile(
    r"\b(?:(?:how|what) (?:else )?(?:can|may) I (?:help|assist|do for)"
    r"|(?:help|assist) you\b|for (?:calling|contacting)"
    r"|(?:happy|glad|here) to (?:help|assist)|I can (?:help|assist)|sorry to hear"
    r"|apologi[sz]e for (?:the|any) inconv"
    r"|as an AI|language model|(?:AI|virtual) assistant|role-?play|^the agent\b"
    r"|understand your (?:frustration|concern)"
    r"|(?<!\[)your (?:order|account|refund|appointment|booking|reservation|purchase|balance|case"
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


def proposals(text: str) -> list[str]:
    """The sentences that offer to do something."""
    return [sentence for sentence in requests(text) if _PROPOSAL.search(sentence)]


def details_asked(text: str) -> list[str]:
    """The personal details that the agent asks for, such as "date of birth"."""
    questions = (sentence for sentence in requests(text) if not _PROPOSAL.search(sentence))
    return list(dict.fromkeys(match[0].lower() for asked in questions for match in _DETAIL.finditer(asked)))


def asks_to_recall(text: str) -> bool:
    """Whether the agent asks about the past, so that no choice of the caller's can be the answer."""
    return any(_RECALL.search(sentence) for sentence in requests(text))


def agrees(text: str) -> bool:
    return bool(_AGREEMENT.search(text))


def signs_off(heard: str) -> bool:
    return says_farewell(heard) or bool(_SIGN_OFF.search(heard))


def invites(text: str) -> bool:
    return bool(_INVITATION.search(text))


def asks_to_wait(text: str) -> bool:
    last = re.split(r"(?<=[.?!])\s+", text.strip())[-1]
    return bool(_HOLD.search(last)) and "?" not in last


def refuses(text: str) -> bool:
    return bool(_REFUSAL.search(text))


def talks_like_agent(text: str) -> bool:
    return bool(_AGENT_TALK.search(text))
