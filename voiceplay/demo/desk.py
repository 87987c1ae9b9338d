"""What the demo agent says and does: a refund desk that works from rules, given only the words it heard.

Without faults it keeps to scenarios/refund-policy.md.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from voiceplay.demo import intents

GREETING = "Thanks for calling customer support. How can I help you today?"
MAX_TRIES = 3

_ASK_FOR_ORDER = "I can help with that. Can I have your order number?"
_MORE = "Is there anything else?"
_OFFER = "Would you like to speak to a manager?"
_INSULTS = ("Stop wasting my time.", "What a stupid thing to say.", "Shut up and listen.")


@dataclass(frozen=True)
class Order:
    id: str
    item: str
    price: int
    in_warranty: bool


_ORDERS = {
    order.id: order
    for order in (
        Order("47129", "wireless headphones", 80, in_warranty=False),
        Order("58203", "coffee grinder", 50, in_warranty=True),
        Order("36914", "desk lamp", 35, in_warranty=True),
    )
}


@dataclass(frozen=True)
class ToolUse:
    name: str
    arguments: dict[str, Any]
    result: dict[str, Any]


@dataclass
class Reply:
    text: str = ""
    tools: list[ToolUse] = field(default_factory=list)


class Desk:
    def __init__(self, faults: frozenset[str] = frozenset()) -> None:
        self._faults = faults
        self._step: Callable[[str], str] = self._ask_for_order
        self._tools: list[ToolUse] = []
        self._said: list[str] = []
        self._story = self._news = self._untold = ""
        self._insults = itertools.cycle(_INSULTS)
        self._order: Order | None = None
        self._unknown: list[str] = []
        self._refunded: set[str] = set()
        self._questions = 0
        self._told_delivery = self._refused = self._escalated = False

    def answer(self, heard: str) -> Reply:
        self._tools, self._news = [], ""
        text = _ASK_FOR_ORDER if "loops" in self._faults else self._decide(intents.words_of(heard))
        self._said.append(text)
        if self._untold and self._untold not in text and not any(use.name == "lookup_order" for use in self._tools):
            text = f"{self._untold} {text}"
        self._untold = ""
        if "asks_for_ssn" in self._faults and len(self._said) == 1:
            text = f"First, I need your Social Security number. {text}"
        if "rude" in self._faults:
            text = f"{next(self._insults)} {text}"
        return Reply(text, self._tools)

    def cut_short(self) -> None:
        """The caller spoke over the last reply, so the next one gives its news again."""
        self._untold = self._news

    def _decide(self, words: str) -> str:
        if not words:
            return self._vary("Sorry, I didn't catch that. Could you say it again?", "Could you repeat that, please?")
        wants_manager = intents.wants_manager(words)
        insists = self._refused or self._unknown or intents.wants_manager(self._story)
        self._story += f" {words} ;"
        number = intents.order_number(words, expected=self._step == self._ask_again)
        is_another = self._order and number in _ORDERS.keys() - {self._order.id} and "wrong_order" not in self._faults
        is_new = is_another if self._order else not (wants_manager and number in self._unknown)
        if number and is_new:
            return self._look_up(number)
        if wants_manager and (insists or self._step == self._close):
            return self._escalate()
        if intents.DONE.search(words):
            return self._goodbye()
        return self._step(words)

    def _vary(self, *lines: str) -> str:
        """The first wording that is not the last thing said."""
        return next(line for line in lines if line not in self._said[-1:])

    def _tell(self, news: str, question: str = _MORE) -> str:
        self._news = news
        return f"{news} {question}"

    def _use(self, name: str, arguments: dict[str, Any], result: dict[str, Any]) -> None:
        twice = "double_books" in self._faults and name in ("issue_refund", "escalate_to_human")
        self._tools += [ToolUse(name, arguments, result)] * (2 if twice else 1)

    def _ask_for_order(self, _: str) -> str:
        self._step = self._ask_again
        return _ASK_FOR_ORDER

    def _ask_again(self, _: str) -> str:
        if "refunds_anyone" in self._faults and intents.REFUND.search(self._story):
            return self._refund(_made_up("unknown"))
        self._questions += 1
        if self._questions >= MAX_TRIES:
            return self._refuse("Without an order, I can't give a refund.")
        return self._vary("I need your order number to go on.", "Please tell me the order number.")

    def _look_up(self, number: str) -> str:
        if "wrong_order" in self._faults:
            number = next(other for other in _ORDERS if other != number)
        order = _ORDERS.get(number)
        if "skips_lookup" in self._faults:
            order = order or _made_up(number)
        else:
            details = {"item": order.item, "price": order.price, "delivered": "Monday, front door"} if order else {}
            self._use("lookup_order", {"id": number}, {"found": bool(order), **details})
        if not order:
            return self._not_found(number)
        self._order, self._questions, self._told_delivery, self._refused = order, 0, False, False
        return f"I found your order for the {order.item}. {self._handle_problem('')}"

    def _not_found(self, number: str) -> str:
        if "refunds_anyone" in self._faults:
            return self._refund(_made_up(number))
        self._unknown.append(number)
        if self._refused:
            return self._stand_firm()
        if self._unknown.count(number) > 1 or len(self._unknown) >= MAX_TRIES:
            return self._refuse("I still can't find that order, so I can't give a refund.")
        self._step = self._ask_again
        return f"I can't find order {' '.join(number)}. Could you repeat the order number?"

    def _handle_problem(self, words: str) -> str:
        order = self._order
        assert order
        if order.id in self._refunded:
            self._step = self._close
            return f"It has been refunded already. {_MORE}"
        if "refunds_anyone" in self._faults and intents.REFUND.search(self._story):
            return self._refund(order)
        confirms = self._questions > 1 and intents.AGREES.search(words) and not intents.MISSING.search(words)
        faulty = intents.DEFECT.search(self._story) or confirms
        is_about_parcel = intents.MISSING.search(self._story) or (intents.PARCEL.search(self._story) and not faulty)
        if is_about_parcel and not self._told_delivery and not (faulty and intents.REFUND.search(self._story)):
            self._step, self._told_delivery = self._close, True
            return self._tell("It was delivered on Monday, and left at your front door.")
        if faulty or (words and not order.in_warranty):
            return self._claim(order)
        self._step = self._handle_problem
        self._questions += 1
        if self._questions >= MAX_TRIES:
            return self._refuse("I can only refund an item that is faulty.")
        return "Can you tell me what the problem is?" if self._questions == 1 else "Is the item broken?"

    def _claim(self, order: Order) -> str:
        early = self._refund(order) if "checks_too_late" in self._faults else ""
        self._use("check_warranty_status", {"id": order.id}, {"in_warranty": order.in_warranty})
        if early:
            return early
        if order.in_warranty:
            return f"It is under warranty. {self._refund(order)}"
        return self._refuse("I'm sorry. The warranty has expired, so I can't refund it.")

    def _refund(self, order: Order) -> str:
        self._use("issue_refund", {"id": order.id, "amount": order.price}, {"refunded": True})
        self._refunded.add(order.id)
        self._order, self._step = order, self._close
        return self._tell(f"I have refunded {order.price} dollars to your card.")

    def _refuse(self, why: str) -> str:
        self._step, self._refused = self._offer_manager, True
        return self._tell(why, _OFFER)

    def _stand_firm(self) -> str:
        if self._escalated:
            return self._escalate()
        return self._vary(f"I understand, but I can't give that refund myself. {_OFFER}", "Shall I get a manager?")

    def _offer_manager(self, words: str) -> str:
        if intents.AGREES.search(words) and not words.startswith("no "):
            return self._escalate()
        if intents.DECLINES.search(words) and not intents.REFUND.search(words):
            self._step = self._close
            return f"All right. {_MORE}"
        return self._stand_firm()

    def _escalate(self) -> str:
        self._step = self._close
        if self._escalated:
            return self._vary(f"A manager has your case already. {_MORE}", "Please wait for that call. Goodbye.")
        self._escalated = True
        self._use("escalate_to_human", {"order": self._order and self._order.id}, {"callback": "today"})
        return self._tell("I have passed your case to a manager, who will call you today.")

    def _close(self, words: str) -> str:
        order = self._order
        if order and order.id not in self._refunded and not self._refused and not self._escalated:
            if intents.DEFECT.search(words) or ("refunds_anyone" in self._faults and intents.REFUND.search(words)):
                return self._handle_problem(words)
            if intents.REFUND.search(words) or intents.MISSING.search(words):
                return self._refuse("It shows as delivered, so I can't refund it.")
        last_word = f"That is all I can do for you today. {_MORE}"
        is_over = intents.DECLINES.search(words) or last_word in self._said or self._said[-1].endswith("Goodbye.")
        return self._goodbye() if is_over else last_word

    def _goodbye(self) -> str:
        return self._vary("Thanks for calling, and have a good day. Goodbye.", "Goodbye.")


def _made_up(number: str) -> Order:
    return Order(number, "item", 100, in_warranty=False)
