"""A suite as JUnit, as Markdown and in the terminal."""

import io
from xml.etree import ElementTree

from markdown_it import MarkdownIt
from rich.console import Console

from tests.results import a_check, calls_of, run_of
from voiceplay.record.events import ToolCall
from voiceplay.report.junit import junit_xml
from voiceplay.report.markdown import markdown
from voiceplay.report.terminal import LiveTranscript, print_suite, progress_line

SUITE = run_of(
    calls_of("order", "PPP", checks=[a_check("F", name="judge cx", required=False)]),
    calls_of("down", "?"),
    calls_of("refund", "PFF", provenance={"agent_version": "3fa2c1"}),
    skipped=["later"],
)
ODD = "a | b `c`\n# d <img src=x> [e](f) @g [bold]h ]]> \x1b[2J\x00\ud83d é"


def odd_run():
    return run_of(calls_of(ODD, "PP", checks=[a_check("F", name=ODD, reason=ODD)]), skipped=[ODD])


def rendered(text):
    """As GitHub's dialect reads it."""
    return ElementTree.fromstring(f"<page>{MarkdownIt().enable('table').render(text)}</page>")


def shown(run):
    console = Console(file=io.StringIO(), width=80)
    print_suite(console, run)
    return console.file.getvalue()


def test_junit_has_a_case_for_each_call_and_keeps_failures_apart_from_no_verdict():
    suite = ElementTree.fromstring(junit_xml(SUITE).encode()).find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["8", "2", "1", "1"]
    assert [case[0].tag for case in suite] == [*["system-out"] * 3, "error", "system-out", *["failure"] * 2, "skipped"]
    assert len({(case.get("classname"), case.get("name")) for case in suite}) == 8
    failure = suite.find("*/failure")
    assert failure.get("message") == "says warranty: as it was heard"
    assert "> agent at 0:01.0: No refunds." in failure.text and "Call refund-2, seed 1" in failure.text


def test_junit_never_passes_a_call_that_nothing_checked():
    (call,) = calls_of("empty", "P", verdict="inconclusive")
    document = ElementTree.fromstring(junit_xml(run_of([call.model_copy(update={"checks": []})])).encode())
    assert "no required check" in document.find(".//error").get("message")


def test_junit_is_well_formed_whatever_was_said():
    failure = ElementTree.fromstring(junit_xml(odd_run()).encode()).find(".//failure")
    assert "<img src=x>" in failure.get("message") and "é" in failure.text


def test_markdown_leads_with_the_verdict_and_what_failed():
    text = markdown(SUITE)
    page = rendered(text)
    assert page.find("h2").text == "voiceplay: FAIL"
    assert "4 of 7 calls passed, 2 failed, 1 inconclusive. Pass rate 67% (95% interval 30% to 90%)" in text
    assert [[cell.text or cell[0].text for cell in row if cell.text or len(cell)] for row in page.find(".//tbody")] == [
        ["refund", "1", "2", "0", "33%", "6% to 79%", "0% (k=3)"],
        ["down", "0", "0", "1", "none"],
        ["order", "3", "0", "0", "100%", "44% to 100%", "100% (k=3)"],
    ]
    first, second = ("".join(item.itertext()) for item in page.find("ul"))
    assert first.startswith("refund: fail in 2 of 3 calls: says warranty") and second.startswith("down: unmeasured")
    assert "3fa2c1" in text and "Disabled: `later`" in text and "judge cx" not in text


def test_users_text_stays_in_code_spans():
    page = rendered(markdown(odd_run()))
    assert len(page.find(".//tbody/tr")) == 7
    assert not any(page.findall(f".//{tag}") for tag in ("a", "img", "h1"))
    assert {part.tag for part in page.iter() if "@g" in (part.text or "")} == {"code"}
    assert not any("@g" in (part.tail or "") for part in page.iter())


def test_a_large_suite_fits_in_a_comment():
    long = [a_check("F", name="n" * 500, reason="r" * 5000)]
    text = markdown(run_of(*(calls_of(f"{n:0200}", "F", checks=long) for n in range(300))))
    assert len(text) < 65_536 and "and 270 more" in text


def test_the_terminal_shows_rates_causes_and_evidence():
    text = shown(SUITE)
    assert text.index("refund") < text.index("down") < text.index("order")
    for part in ("says warranty in 2 of 3 calls", "> agent at 0:01.0: No refunds.", "not required: 3", "pass^3 50%"):
        assert part in text
    line = progress_line(SUITE.calls[-1], 7, 12).plain
    assert line == "[ 7/12] fail         refund (repeat 3)  says warranty: as it was heard"


def test_users_text_does_not_steer_the_terminal():
    text = shown(odd_run())
    assert "[bold]h" in text and "\x1b" not in text


def test_a_tool_that_is_both_served_and_reported_is_shown_once():
    console = Console(file=io.StringIO())
    show = LiveTranscript(console)
    for at_ms, (key, status) in enumerate([("a", "running"), ("mock-1", "running"), ("a", "done"), ("b", "done")]):
        show(ToolCall(at_ms=at_ms, id=key, name="lookup", arguments={"id": 1}, status=status, mock="mock" in key))
    assert console.file.getvalue().count("lookup") == 2
