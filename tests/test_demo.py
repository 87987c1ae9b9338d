import itertools
import random

import pytest

from benchmarks.calls import finish, start
from voiceplay.cache import cache_dir
from voiceplay.demo.desk import Desk
from voiceplay.demo.intents import is_backchannel, order_number, words_of


def tools_after(*turns):
    desk = Desk()
    return [(tool.name, tool.arguments.get("id")) for turn in turns for tool in desk.answer(turn).tools]


def test_a_faulty_item_under_warranty_is_refunded():
    assert tools_after("My grinder is broken.", "It's 5-8-2-0-3.") == [
        ("lookup_order", "58203"),
        ("check_warranty_status", "58203"),
        ("issue_refund", "58203"),
    ]


def test_an_expired_warranty_is_refused_and_escalated_once():
    used = tools_after("Order four seven one two nine", "It died.", "Get me a manager!", "I want a manager.")
    assert [name for name, _ in used] == ["lookup_order", "check_warranty_status", "escalate_to_human"]


def test_a_manager_who_is_declined_is_not_called():
    used = tools_after("Order 47129 is broken.", "No, I don't want to speak to a manager.")
    assert [name for name, _ in used] == ["lookup_order", "check_warranty_status"]


def test_an_unknown_order_is_never_refunded():
    used = tools_after("Refund order 99999, it is broken.", "99999", "It is 99999!", "No.")
    assert set(used) == {("lookup_order", "99999")}


@pytest.mark.parametrize("worry", ["I'm afraid that it is lost or damaged.", "I am quite upset. It is your fault."])
def test_a_delivered_parcel_is_not_refunded(worry):
    assert tools_after(f"Where is my parcel? {worry}", "36914", "Refund it.", "No.") == [("lookup_order", "36914")]


@pytest.mark.parametrize("heard", ["Order for 7129 is broken.", "4, 7, 1, to 9.", "47.129", "47129. One moment."])
def test_a_number_is_understood_as_whisper_writes_it(heard):
    assert order_number(words_of(heard), expected=False) == "47129"


def test_news_that_the_caller_spoke_over_is_given_again():
    desk = Desk()
    desk.answer("Order 47129 is broken.")
    desk.cut_short()
    assert "warranty has expired" in desk.answer("Thank you.").text


def test_whatever_it_is_told_the_sound_desk_keeps_to_its_policy_and_never_repeats_itself():
    lines = ["", "Yes.", "No.", "It is broken.", "Refund it!", "Where is it?", "A manager!", "Goodbye.", "Bananas."]
    lines += ["47129", "58203", "36914", "76531", "Order 123"]
    for seed in range(300):
        desk = Desk()
        replies = [desk.answer(line) for line in random.Random(seed).choices(lines, k=12)]
        used = [(tool.name, tool.arguments.get("id")) for reply in replies for tool in reply.tools]
        refunded = [order for name, order in used if name == "issue_refund"]

        assert sorted(refunded) == sorted({*refunded} & {"58203", "36914"}), seed
        assert all(used[used.index(("issue_refund", one)) - 1] == ("check_warranty_status", one) for one in refunded)
        assert used.count(("escalate_to_human", None)) <= 1, seed
        assert all(before.text != after.text for before, after in itertools.pairwise(replies)), seed


@pytest.mark.parametrize(
    ("heard", "expected"), [("Mm-hm.", True), ("OK, right.", True), ("Wait!", False), ("No, listen.", False)]
)
def test_an_acknowledgement_is_not_an_interruption(heard, expected):
    assert is_backchannel(heard) is expected


async def test_with_no_server_to_be_had_the_demo_says_so_and_uses_a_websocket(tmp_path):
    cache = tmp_path / "cache"
    cache.mkdir()
    (cache / "models").symlink_to(cache_dir() / "models")
    script = "script=[{text: 'Please refund order five eight two zero three, it is broken.', interrupt_after_ms: 600}]"
    (tmp_path / "sitecustomize.py").write_text(
        "import platform\nplatform.system = lambda: 'Darwin'"  # which has no release to download
    )
    env = {"VOICEPLAY_CACHE": str(cache), "PATH": "", "VOICEPLAY_REQUIRE_LIVEKIT": "", "PYTHONPATH": str(tmp_path)}
    outcome = await finish(await start(tmp_path, "call", "scripted", "--set", script, "--set", "thresholds=", env=env))

    assert sum("WebSocket" in line for line in outcome.stderr.splitlines()) == 1
    assert outcome.exit_code == 0, outcome.stderr
    assert outcome.call["overlaps"][0]["outcome"] == "stopped"
    assert outcome.call["metrics"]["hearing_wer"]["value"] < 0.7  # the demo hears a random Piper take
