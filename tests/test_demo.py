import pytest

from benchmarks.calls import finish, start
from voiceplay.cache import cache_dir
from voiceplay.demo.desk import Desk
from voiceplay.demo.intents import is_backchannel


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


def test_an_unknown_order_is_never_refunded():
    used = tools_after("Refund order 99999, it is broken.", "99999", "It is 99999!", "No.")
    assert set(used) == {("lookup_order", "99999")}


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
