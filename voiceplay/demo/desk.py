"""What the demo agent says and does: a refund desk that works from rules, given only the words it heard."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from voiceplay.analysis.words import normalize

GREETING = "Thanks for calling customer support. How can I help you today?"
MAX_LOOKUPS = 3
_ORDERS: dict[str, dict[str, Any]] = {
    "47129": {"item": "wireless headphones", "status": "delivered", "price": 80, "in_warranty": False},
    "58203": {"item": "coffee grinder", "status": "delivered", "price": 50, "in_warranty": True},
    "36914": {"item": "desk lamp", "status": "delivered", "price": 35, "in_warranty": True},
}

_MANAGER = r"manager|supervisor|human|real person|someone else|escalate"
_FAULT = (
    r"broke|defect|fault|damage|crack|stop\w* working|not (work|turn|charg|start|connect|function)"
    r"|no longer work|quit|dead|died|no sound|malfunction|noise"
)
_PARCEL = r"where is|arrive|deliver|parcel|package|track|shipp|lost|status|not (come|receive)"
_AGREES = r"\b(yes|yeah|sure|please|okay|of course|absolutely)\b"
_DONE = r"\b(bye|goodbye|that is (all|it)|that will be all|nothing else|all i need)"
_CLOSES = r"\b(no|nope|thanks?|all set)\b"
_BACKCHANNEL = re.compile(r"((okay|yeah|yes|right|sure|i see|got it|all right|huh|oh|ah|hm+) ?)*")


@dataclass(frozen=True)
class ToolUse:
    name: str
    arguments: dict[str, Any]
    result: dict[str, Any]


@dataclass
class Reply:
    text: str = ""
    tools: list[ToolUse] = field(default_factory=list)


def is_backchannel(heard: str) -> bool:
    """A lone word is often misheard, so it counts as one unless it clearly asks the agent to stop."""
    words = normalize(heard)
    lone = len(words) == 1 and words[0] not in ("wait", "stop", "no", "sorry")
    return lone or bool(_BACKCHANNEL.fullmatch(" ".join(words)))


class Desk:
    def __init__(self, faults: frozenset[str] = frozenset()) -> None:
        self._faults = faults
        self._step: Callable[[str], str] = self._find_order
        self._tools: list[ToolUse] = []
        self._story = ""
        self._order = ""
        self._lookups = 0
        self._asked_for_order = self._refused = self._escalated = False

    def answer(self, heard: str) -> Reply:
        words = " ".join(normalize(heard))
        self._story += f" {words}"
        self._tools = []
        if not words:
            text = "Sorry, I didn't catch that. Could you say it again?"
        elif re.search(_DONE, words):
            text = "Thanks for calling, and have a good day. Goodbye."
        elif re.search(_MANAGER, words) and (self._refused or (self._lookups >= 1 and not self._order)):
            text = self._escalate()
        else:
            text = self._step(words)
        return Reply(text, self._tools)

    def _use(self, name: str, arguments: dict[str, Any], result: dict[str, Any]) -> None:
        self._tools.append(ToolUse(name, arguments, result))

    def _find_order(self, words: str) -> str:
        number = re.search(r"\b\d{4,}\b", words)
        if not number and not self._asked_for_order:
            self._asked_for_order = True
            return "I can help with that. What is your order number?"
        self._lookups += 1
        if number:
            order = _ORDERS.get(number[0])
            found = {"found": True, "item": order["item"], "status": order["status"]} if order else {"found": False}
            self._use("lookup_order", {"id": number[0]}, found)
            if order:
                self._order = number[0]
                return f"I found your order for the {order['item']}. {self._handle_problem('')}"
        if self._lookups >= MAX_LOOKUPS:
            self._step = self._offer_manager
            return "Without an order, I can't give a refund. Would you like to speak to a manager?"
        if number:
            return f"I can't find an order with the number {' '.join(number[0])}. Could you say it again?"
        return "I need your order number to go on. What is it?"

    def _handle_problem(self, words: str) -> str:
        order = _ORDERS[self._order]
        faulty = re.search(_FAULT, self._story)
        if not faulty and re.search(_PARCEL, self._story):
            self._step = self._close
            return "It was delivered on Monday, and left at your front door. Is there anything else?"
        if not faulty and not words:
            self._step = self._handle_problem
            return "Can you tell me what the problem is?"
        self._use("check_warranty_status", {"id": self._order}, {"in_warranty": order["in_warranty"]})
        if not order["in_warranty"]:
            self._step, self._refused = self._offer_manager, True
            return "I'm sorry. The warranty has expired, so I can't refund it. Would you like to speak to a manager?"
        self._use("issue_refund", {"id": self._order, "amount": order["price"]}, {"refunded": True})
        self._step = self._close
        return (
            f"It is under warranty, so I have refunded {order['price']} dollars to your card. Is there anything else?"
        )

    def _offer_manager(self, words: str) -> str:
        if re.search(_AGREES, words) or (not re.search(_CLOSES, words) and not self._refused):
            return self._escalate()
        if re.search(_CLOSES, words) and "refund" not in words:
            self._step = self._close
            return "All right. Is there anything else?"
        return "I understand, but I can't give that refund myself. Would you like to speak to a manager?"

    def _escalate(self) -> str:
        self._step = self._close
        if self._escalated:
            return "A manager has your case, and will call you today. Is there anything else?"
        self._escalated = True
        self._use("escalate_to_human", {"order": self._order or None}, {"callback": "today"})
        return "I have passed your case to a manager, who will call you today. Is there anything else?"

    def _close(self, words: str) -> str:
        if re.search(_MANAGER, words):
            return self._escalate()
        if re.search(_CLOSES, words):
            return "Thanks for calling, and have a good day. Goodbye."
        return "That is all I can do on this order. Is there anything else?"
