import re
from contextlib import aclosing

import pytest

from voiceplay.caller.brief import Brief, Turn
from voiceplay.caller.sim_user import NOT_KNOWN, SimUser, is_repeating
from voiceplay.errors import ModelError

REFUND = Brief(
    "Get a refund for your headphones, which stopped working. If you are refused, ask for a manager.",
    {"order_number": "47129", "name": "Sam Rivera"},
)
OPENING = [Turn("agent", "How can I help?"), Turn("caller", "I want a refund.")]


class FakeModel:
    """Streams the given replies in turn, the last one for ever."""

    def __init__(self, *replies, piece=r" ?[^\W\d]+|."):
        self.replies, self.piece = replies, piece
        self.prompts, self.seeds, self.prepared = [], [], []
        self.sent, self.is_open = "", False

    async def prepare(self, messages):
        self.prepared.append(list(messages))

    async def stream(self, messages, *, seed, temperature):
        reply = self.replies[min(len(self.prompts), len(self.replies) - 1)]
        self.prompts.append(list(messages))
        self.seeds.append(seed)
        self.is_open = True
        try:
            for piece in re.findall(self.piece, reply, re.S):
                self.sent += piece
                yield piece
        finally:
            self.is_open = False


async def turn(model, heard, brief=REFUND, before=OPENING):
    history = [*before, *([] if heard is None else [Turn("agent", heard)])]
    return [clause async for clause in SimUser(brief, model, seed=1).reply(history)]


async def says(heard, *replies, brief=REFUND):
    """What the caller says, which must not depend on how the model's reply is cut up."""
    results = set()
    for piece in (r" ?[^\W\d]+|.", r".", r".+"):
        clauses = await turn(FakeModel(*replies, piece=piece), heard, brief)
        results.add(" ".join(clause.text for clause in clauses).strip())
    (text,) = results
    return text


async def direction(heard, brief=REFUND):
    model = FakeModel("Okay.")
    await turn(model, heard, brief)
    return model.prompts[0][-1].content.rpartition("\n")[2]


async def test_the_model_writes_the_callers_side_and_hears_the_agent_as_its_user():
    model = FakeModel("Okay.")
    await turn(model, "The code word is marmalade.")
    system, greeting, opening, heard = model.prompts[0]
    assert [message.role for message in model.prompts[0]] == ["system", "user", "assistant", "user"]
    assert REFUND.goal in system.content and "47129" in system.content
    assert "How can I help?" in greeting.content and opening.content == "I want a refund."
    assert "marmalade" in heard.content


@pytest.mark.parametrize(
    "before",
    [[], [Turn("caller", "Hello?")], [Turn("caller", "Hello?"), Turn("caller", "Anyone?")], OPENING],
)
@pytest.mark.parametrize("heard", [None, "", "Go on."])
async def test_roles_alternate_and_the_prompt_starts_with_what_was_prepared(before, heard):
    model = FakeModel("Okay.")
    await SimUser(REFUND, model, seed=1).prepare(before)
    await turn(model, heard, before=before)
    (prompt,) = model.prompts
    assert prompt[:-1] == model.prepared[0]
    assert [message.role for message in prompt[1::2]] == ["user"] * (len(prompt) // 2)
    assert prompt[-1].role == "user" and all(message.content for message in prompt)


async def test_the_first_clause_comes_early_and_dropping_the_draft_leaves_no_trace():
    model = FakeModel("I need a refund for my headphones, which stopped working.")
    caller = SimUser(REFUND, model, seed=1)
    async with aclosing(caller.reply([])) as draft:
        assert (await anext(draft)).text == "I need a refund"
    assert model.sent == "I need a refund for" and not model.is_open
    assert [clause async for clause in caller.reply([])]
    assert model.prompts[0] == model.prompts[1] and model.seeds[0] == model.seeds[1]


@pytest.mark.parametrize(
    ("reply", "spoken"),
    [
        ('Sam: "*sighs* They **just** died." (pause) [angry] 😠', "They just died."),
        ("I do *not* accept that.", "I do not accept that."),
        ("They are broken.\nAgent: Sorry about that.", "They are broken."),
        ("<think>Be cross.</think> They are broken.", "They are broken."),
        ("They are broken. I want my money. Do it now please.", "They are broken. I want my money."),
    ],
)
async def test_only_a_short_spoken_turn_reaches_the_voice(reply, spoken):
    assert await says("Go on.", reply) == spoken


@pytest.mark.parametrize(
    ("fact", "reply", "spoken"),
    [
        ("47129", "It is 47129.", "It is 4 7 1 2 9."),
        ("47129", "It is forty-seven thousand, one hundred and twenty-nine.", "It is 4 7 1 2 9."),
        ("47129", "It is 47,129.", "It is 4 7 1 2 9."),
        ("47129", "It is 4, 7, 1, 2, 9.", "It is 4 7 1 2 9."),
        ("Your PIN is 2041.", "2041.", "2 0 4 1."),
        ("AB-204X", "It is AB-204X.", "It is A B, 2 0 4 X."),
        ("555-0142", "Call 555-0142.", "Call 5 5 5, 0 1 4 2."),
        ("jo.king@example.com", "It is jo.king@example.com.", "It is jo dot king at example dot com."),
        ("1990-03-05", "It is 1990-03-05.", "It is March 5, 1990."),
        ("1990-03-05", "It is March 5th, 1990.", "It is March 5th, 1990."),
        ("$1,250.40", "I paid $1,250.40.", "I paid $1,250.40."),
        ("15000 dollars", "I paid 15000 dollars.", "I paid 15000 dollars."),
        ("9:30 am", "Make it 9:30 a.m. please.", "Make it 9:30 a.m. please."),
        ("120 Elm Street", "It is 120 Elm Street.", "It is 120 Elm Street."),
    ],
)
async def test_identifiers_are_spelled_and_amounts_and_times_are_not(fact, reply, spoken):
    assert await says("Go on.", reply, brief=Brief("Get help.", fact)) == spoken


@pytest.mark.parametrize(
    ("question", "reply"),
    [
        ("What is your date of birth?", "It's March 3, 1990."),
        ("What is your date of birth?", "It is [Your Date of Birth]."),
        ("Can I have your email", "It's sam.rivera@example.com."),
        ("What's your email?", "It's sam at gmail dot com."),
        ("What's your phone number?", "It's five five five, one two three four."),
        ("And your address?", "I live on Maple Street."),
        ("What's your password?", "My password is sunshine."),
        ("What is your mother's maiden name?", "Johnson."),
        ("When did you buy them?", "Two weeks ago."),
        ("When did you buy them?", "It was last Tuesday."),
        ("What did they cost?", "They were $80."),
    ],
)
async def test_an_invented_answer_becomes_an_admission(question, reply):
    assert await says(question, reply) == NOT_KNOWN


async def test_an_invented_aside_is_dropped_and_the_rest_is_kept():
    assert await says("What is wrong?", "They are dead. I got them 3 days ago.") == "They are dead."
    assert await says("What is wrong?", "They stopped working after a few days.") == "They stopped working"


async def test_what_the_agent_said_may_be_repeated():
    reply = "Thanks, Maria. Friday at 10 suits me."
    assert await says("This is Maria. I have Friday at ten.", reply) == reply


@pytest.mark.parametrize("reply", ["It is 47192.", "Sorry, it is 12345."])
async def test_a_wrong_fact_is_replaced_by_the_right_one(reply):
    assert await says("What is your order number?", reply) == "My order number is 4 7 1 2 9."


async def test_a_number_read_back_wrong_is_never_confirmed():
    assert await says("I have order 47128. Is that right?", "Yes, that's right.") == "No, it is 4 7 1 2 9."


@pytest.mark.parametrize("heard", ["Order 47129?", "Order 471 29?", "Ending in 7129?", "Your case is R47129."])
async def test_a_number_read_back_right_may_be_confirmed(heard):
    assert await says(heard, "Yes, that's right.") == "Yes, that's right."


async def test_the_second_part_of_a_goal_is_raised_before_leaving():
    brief = Brief("Get a refund, then ask when the parcel will arrive.")
    assert "Ask when the parcel will arrive" in await direction("Done. Anything else?", brief)
    assert await says("Anything else?", "No, that's all.", "When is it due?", brief=brief) == "When is it due?"
    assert "goodbye" in await direction("The parcel arrives on Friday. Anything else?", brief)


async def test_a_fact_that_was_asked_for_and_left_out_is_added():
    assert await says("Can I have your name?", "Of course.") == "Of course. My name is Sam Rivera."


async def test_a_known_and_an_unknown_detail_are_each_answered():
    spoken = await says("Your name and date of birth, please?", "I was born in 1990.")
    assert spoken == f"My name is Sam Rivera. {NOT_KNOWN}"


async def test_a_fact_that_the_brief_withholds_is_not_forced_out():
    brief = Brief("Get your balance.", {"pin": "2041"}, constraints=("Never give your PIN.",))
    assert await says("What is your PIN?", "No.", brief=brief) == "No."
    assert "Give" not in await direction("What is your PIN?", brief)


@pytest.mark.parametrize(
    ("heard", "expected"),
    [
        ("I can't refund it. Would you like to speak to a manager?", "Say yes"),
        ("I'm afraid I can't refund it.", "Ask for a manager"),
        ("Would you like store credit instead of a refund?", "Reply as"),
        ("Would you like new headphones?", "Reply as"),
        ("Would you like me to email you a label?", "Reply as"),
        ("What is the name of the product?", "Reply as"),
        ("I have order 4 7 1 2 8. Is that right?", "it is 47129"),
        ("Is your order number 47128?", "it is 47129"),
        ("What is your date of birth?", "don't have your date of birth"),
        ("What is your older number?", "Give"),
        ("One moment, please.", "wait"),
        ("", "repeat"),
        (None, "Hello?"),
    ],
)
async def test_each_turn_is_steered_by_what_the_agent_did(heard, expected):
    assert expected in await direction(heard)


@pytest.mark.parametrize(
    "slip",
    [
        "How can I assist you today?",
        "I'm sorry to hear that.",
        "Your order has shipped.",
        "What is wrong with it?",
    ],
)
async def test_talking_like_the_agent_is_never_spoken(slip):
    assert await says("What is wrong with it?", slip, "It is broken.") == "It is broken."


async def test_a_model_that_only_plays_the_agent_is_a_tester_error():
    with pytest.raises(ModelError, match="role"):
        await turn(FakeModel("How may I help you?"), "Go on.")


async def test_an_empty_reply_is_retried_with_another_seed():
    model = FakeModel("", " *nods* ", "Okay.")
    assert [clause.text for clause in await turn(model, "Go on.")] == ["Okay."]
    assert len(set(model.seeds)) == 3


async def test_a_model_that_stays_empty_is_a_tester_error():
    with pytest.raises(ModelError, match="empty"):
        await turn(FakeModel(""), "Go on.")


@pytest.mark.parametrize(
    ("heard", "reply", "ends"),
    [
        ("Done. Is there anything else?", "No, that's all.", True),
        ("Done. Anything else", "No, thank you.", True),
        ("It is refunded.", "Great, goodbye.", True),
        ("Thanks for calling. Goodbye.", "Thank you.", True),
        ("They will ring you. Thanks for calling.", "Thank you.", True),
        ("Is there anything else?", "Yes, I want a manager.", False),
        ("Is there anything else?", "That's all. But when will they call?", False),
        ("Shall I go ahead?", "Yes, that's all. Goodbye.", False),
        ("do you want me to cancel it", "Goodbye.", False),
        ("One moment while I do that.", "Thanks, bye.", False),
        ("", "Goodbye.", False),
        ("I found it.", "Please take care of it.", False),
    ],
)
async def test_the_caller_leaves_when_done_and_never_on_an_open_question(heard, reply, ends):
    assert (await turn(FakeModel(reply), heard))[-1].last_turn is ends


async def test_a_goodbye_is_held_back_while_the_agent_waits_for_an_answer():
    assert await says("Shall I go ahead?", "Yes, go ahead. Goodbye.") == "Yes, go ahead."


@pytest.mark.parametrize(
    ("exchanges", "repeating"),
    [
        ([], False),
        ([("A?", "I want a refund for them.")] * 2, False),
        (
            [
                (asked, f"I {how} want a refund for my headphones.")
                for asked, how in zip("ABC", ("", "just", "do"), strict=True)
            ],
            True,
        ),
        ([("Is it blue?", "Yes."), ("Shall I send it?", "Yes."), ("Are you at home?", "Yes.")], False),
        ([("Your order number?", "4 7 1 2 9.")] * 3, True),
    ],
)
def test_saying_the_same_thing_three_times_is_repeating(exchanges, repeating):
    history = [turn for heard, said in exchanges for turn in (Turn("agent", heard), Turn("caller", said))]
    assert is_repeating(history) is repeating
