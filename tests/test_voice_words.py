"""The voice evaluators that read text: whether the meaning survived, and where a fact went wrong."""

import random
from pathlib import Path

import pytest

from voiceplay.analysis.results import Analysis, Tool, Utterance
from voiceplay.models.usage import Usage
from voiceplay.scoring.voice.evaluate import evaluate_voice
from voiceplay.scoring.voice.meaning import survival
from voiceplay.spec.scenario import Scenario

DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]


def evaluated(voice, turns, tools=None, **keys):
    """Each turn is a speaker, its text, and any other fields. The audio file is never there, so it cannot be read."""
    utterances = [
        Utterance(speaker=speaker, start_ms=n * 4000, end_ms=n * 4000 + 3000, text=text, **fields)
        for n, (speaker, text, fields) in enumerate(turns)
    ]
    analysis = Analysis(duration_ms=60_000, utterances=utterances, metrics={}, tools=tools, transcribed=True)
    scenario = Scenario.model_validate({"name": "test", "goal": "Ask.", "voice": voice, **keys})
    return evaluate_voice(scenario, analysis, Path("absent.wav"), None, Usage())


def traced(value, spoken, heard=None, argument=None, reply="Thank you.", result=None, **settings):
    tool = Tool(id="1", name="look_up", at_ms=3100, arguments={"fact": argument}, result=result, status="done")
    turns = [("caller", spoken, {"said": spoken, "heard": heard}), ("agent", reply, {})]
    found = evaluated({"key_entities": settings}, turns, [tool] if argument else None, facts={"fact": value})
    (entity,), (check,) = found.entities, found.checks
    return (entity.spoken, entity.heard, entity.tool_argument, entity.read_back), check


def test_a_scenario_that_asks_for_nothing_traces_nothing():
    found = evaluated({}, [("caller", "It is 47129.", {})], facts={"order": "47129"})
    assert (found.scores, found.entities, found.checks) == ({}, [], [])


@pytest.mark.parametrize(
    ("value", "spoken", "heard", "argument", "reply"),
    [
        ("47129", "It's four seven one two nine.", "its 47129", 47129, "That's 4, 7, 1, 2, 9. One moment."),
        ("02134", "Zip oh two one three four.", "zip 02134", "02134", "Zip code 0-2-1-3-4, thanks."),
        ("AB12C", "It is A B one two C.", "it is a b 12 c", "ab12c", "I have AB-12C."),
        ("John Smith", "I'm John Smith.", "I'm Jon Smith", "John Smith", "Thanks, John Smith."),
        ("jo@mail.com", "It's jo at mail dot com.", "it's jo@mail.com", "jo@mail.com", "So jo at mail dot com."),
        ("March 3", "On the third of March.", "on March 3rd", "2027-03-03", "March third, then."),
        ("$40.50", "Forty dollars and fifty cents.", "$40.50", 40.5, "That is $40.50."),
        ("415-555-0134", "Call 415 555 0134.", "call 4155550134", "+14155550134", "I have (415) 555-0134."),
        ("10:30", "At ten thirty.", "at 10:30", "10:30", "See you at 10.30."),
    ],
)
def test_a_fact_is_followed_however_it_is_written(value, spoken, heard, argument, reply):
    steps, check = traced(value, spoken, heard, argument, reply)
    assert (steps, check.status) == ((True, True, True, True), "pass")


def test_one_changed_digit_is_found_at_the_step_where_it_changed():
    rng = random.Random(4)
    for _ in range(60):
        digits = [rng.randrange(10) for _ in range(rng.randint(4, 9))]
        changed, place, step = list(digits), rng.randrange(len(digits)), rng.randrange(4)
        changed[place] = (digits[place] + rng.randint(1, 9)) % 10
        value, wrong = ("".join(map(str, each)) for each in (digits, changed))
        heard, argument, reply = (wrong if n == step else value for n in range(3))
        spoken = " ".join(DIGITS[digit] for digit in digits)
        steps, check = traced(value, f"It is {spoken}.", f"it is {heard}", argument, f"I have {reply} here.")
        assert steps == (True, *(n != step for n in range(3))), (value, wrong)
        assert check.status == ("pass" if step == 3 else "fail")


def test_a_similar_value_with_a_source_of_its_own_is_no_slip():
    asked = ("47129", "Order 47129.", "order 47129", "47129", "The new order is 47130 or 47128.")
    assert traced(*asked)[1].status == "fail"
    assert traced(*asked, result={"new": ["47130", "47128"]})[1].status == "pass"
    assert traced(*asked[:4], "The order ending 7129 is late.")[1].status == "pass"


def test_whispers_miscount_of_a_repeated_digit_is_not_blamed_on_the_agent():
    def read_back(text, **fields):
        turns = [("caller", "It is 6523001.", {}), ("agent", text, fields)]
        return evaluated("key_entities", turns, facts={"order": "6523001"}).entities[0].read_back

    assert read_back("That is 652-301.", confidence=0.9) is None
    assert read_back("That is 652-301.", confidence=0.9, said="That is 652301.") is False
    assert read_back("That is 652-3011.", confidence=0.9) is read_back("That is 652-301.") is False


def test_a_fact_that_was_not_seen_gives_no_pass_and_the_callers_slip_no_fail():
    assert traced("47129", "Order 47129.")[1].status == "unmeasured"
    assert traced("47129", "Hello.", "hello")[1].status == "unmeasured"
    assert traced("47129", "Order 47129.", "order 47129", steps="read_back")[1].status == "unmeasured"
    assert traced("47129", "Order 47128.", "order 47128", "47128")[1].status == "error"


@pytest.mark.parametrize(
    ("said", "heard", "score"),
    [
        ("Um, I'd like two tickets, please.", "i would like 2 tickets", 1),
        ("I can't log in.", "I cannot login", 1),
        ("This is John Smith.", "this is Jon Smith", 1),
        ("No, that's all. Goodbye.", "No, that's all. Bye.", 1),
        ("I ordered two kettles.", "I order two kettle", 1),
        ("Yeah.", "yes", 1),
        ("I do not want to cancel.", "I do want to cancel", 0),
        ("I can come.", "I can't come", 0),
        ("Send fifteen dollars.", "send fifty dollars", 0),
        ("This is Maria Lopez.", "this is Mario Lopez", 0),
        ("Cancel it.", "", 0),
        ("The blue kettle arrived broken.", "the blue cattle arrived broken", 0.75),
    ],
)
def test_what_survives_a_transcript(said, heard, score):
    assert survival(said, heard)[0] == score


def test_a_loss_is_named_as_it_was_said():
    assert survival("Please call James today.", "please call today") == (0, "lost the name 'james'")


def test_a_lost_negation_fails_the_call_and_is_cited():
    said = ["Hello there.", "Do not cancel it."]
    turns = [("caller", one, {"said": one, "heard": one.replace("not ", "")}) for one in said]
    (check,) = evaluated("transcription_correctness", turns).checks
    assert (check.status, check.evidence) == ("fail", [1])
    assert "text proxy" in check.reason and "negation 'not'" in check.reason
    assert evaluated("transcription_correctness", turns, persona={"language": "de"}).checks[0].status == "unmeasured"
    unheard = [("caller", "Hello.", {"said": "Hello."})]
    assert evaluated("transcription_correctness", unheard).checks[0].status == "unmeasured"


def test_pronunciation_holds_the_agents_text_against_its_audio():
    said = "Your receipt shows that the warranty ended on May 3rd."

    def check(text, **fields):
        return evaluated("pronunciation_accuracy", [("agent", text, fields)]).checks[0]

    assert check("your receipt shows that the warranty ended on May third", said=said).status == "pass"
    wrong = check("Your re-kept shows that the war and I ended on May 3rd.", said=said)
    assert wrong.status == "fail" and "receipt; warranty" in wrong.reason
    assert check("Your receipt", said=said, interrupted=True).status == check(said).status == "unmeasured"
