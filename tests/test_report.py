"""report.html, as a real browser shows it from a folder."""

import os
import re
import shutil
import tracemalloc

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect, sync_playwright

from voiceplay.analysis.results import Metric, Overlap, Tool, Utterance, Word
from voiceplay.analysis.text import measure_text
from voiceplay.ingest.messages import events_of
from voiceplay.models.usage import Usage
from voiceplay.report.html import write_report
from voiceplay.report.transcript import transcript
from voiceplay.report.waveform import MAX_PEAKS, read_waveform
from voiceplay.scoring.results import CallResult, Check, Finding, JudgeResult, RunResult, verdict_of_calls
from voiceplay.scoring.voice.results import Entity, VoiceScore

RATE = 16_000
MARKUP = """"'></title></script><img src=x onerror="window.ran=1"><script>window.ran=1</script>{{7*7}}&amp;"""


def spoken(speaker, start_ms, text, **fields):
    words = [
        Word(text=word, start_ms=start_ms + 500 * n, end_ms=start_ms + 500 * (n + 1))
        for n, word in enumerate(text.split())
    ]
    return Utterance(speaker=speaker, start_ms=start_ms, end_ms=words[-1].end_ms, text=text, words=words, **fields)


def a_call(**changes):
    fields = {
        "id": "refund",
        "scenario": "refund",
        "title": "A refund",
        "agent": "demo",
        "verdict": "pass",
        "end_reason": "caller_done",
        "end_detail": "",
        "audio": "/where/it/once/was/call.wav",
        "duration_ms": 10_000,
        "transcribed": True,
        "utterances": [
            spoken("caller", 1000, "Refund fifty dollars, please.", heard="refund fifteen dollars please"),
            spoken("agent", 3750, "It is on its way.", response_ms=750, interrupted=True, low_confidence=True),
        ],
        "tools": [Tool(id="1", name="refund", at_ms=3200, arguments={"amount": 15}, result=False, status="done")],
        "overlaps": [Overlap(probe=None, at_ms=6000, should="stop", outcome="stopped", reason="", stop_ms=250)],
        "metrics": {
            "response_ms": Metric(values=[750], p50=750, p95=750),
            "stop_ms": Metric(values=[], unmeasured="the agent never stopped", did_not_stop=2),
            "overlap_ms": Metric(value=0),
            "line_ms": Metric(value=40),
        },
        "checks": [Check(name="says way", status="pass", reason="heard 'way'", evidence=[1, 99])],
    }
    return CallResult(**fields | changes)


def a_judge(**changes):
    fields = {"status": "pass", "model": "gpt-4.1-mini", "min_score": 0.7, "rationale": "It was curt.", "evidence": [1]}
    return JudgeResult(**fields | changes)


def judged(**changes):
    fields = {
        "verdict": "fail",
        "outcome": "rightly_refused",
        "sentiment": "unsure",
        "overall_score": 0,
        "judges": {
            "cx": a_judge(dimensions={"tone_and_warmth": 0, "clarity": None}, status="unmeasured", turns=[None, 0.5]),
            "compliance": a_judge(score=0.9, dimensions={"privacy": 0.9}, status="fail", hard_fail=True),
            "op": a_judge(status="error", rationale="The key was refused.", evidence=[], required=False),
        },
        "key_findings": [Finding(text="It refunded the wrong amount.", source="op", evidence=[0, 7])],
        "recommendations": ["Read amounts back."],
        "judge_usage": Usage(requests=2, prompt_tokens=900, completion_tokens=80),
        "voice": {
            "humanness": VoiceScore(value=0, method="signal proxy", detail="The pitch is flat."),
            "speaking_rate": VoiceScore(method="none", detail="The agent said too little."),
        },
        "entities": [Entity(name="amount", value="50", spoken=True, heard=False, tool_argument=False, evidence=[0])],
    }
    return a_call(**fields | changes)


def in_text(**changes):
    messages = [
        {"role": "user", "content": "Where is my order?"},
        {"role": "assistant", "tool_calls": [{"name": "lookup_order"}]},
        {"role": "assistant", "content": "It is on its way."},
    ]
    return a_call(**dict(measure_text(events_of(messages))), mode="text", audio=None, **changes)


def record(run, call_id):
    sound = np.zeros((10 * RATE, 2))
    sound[RATE : 3 * RATE, 0] = sound[4 * RATE : 6 * RATE, 1] = 0.3 * np.sin(np.arange(2 * RATE) / 8)
    (run / call_id).mkdir(parents=True)
    soundfile.write(run / call_id / "call.wav", sound, RATE)
    return run / call_id / "call.wav"


def report(run, *calls):
    run.mkdir(exist_ok=True)
    return write_report(run, RunResult(dir=str(run), verdict=verdict_of_calls(calls), calls=calls))


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run"


# Playwright's sync API holds an event loop, which must be gone before another module's async tests.
@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def show(browser):
    """Opens a report. The test fails if the page logs an error or asks for anything outside its folder."""
    page, faults = browser.new_page(), []
    page.on("console", lambda message: message.type in ("error", "warning") and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))

    def open_report(file):
        inside = (f"{file.parent.as_uri()}/", "data:")
        page.on("request", lambda request: request.url.startswith(inside) or faults.append(request.url))
        page.goto(file.as_uri())
        return page

    yield open_report
    page.close()
    assert faults == []


def audio(page, expression, index=0):
    return page.locator("audio").nth(index).evaluate(f"audio => {expression}")


def wait_for_audio(page, condition, index=0):
    for _ in range(200):  # wait_for_function needs eval, which the page's policy forbids
        if audio(page, condition, index):
            return
        page.wait_for_timeout(50)
    pytest.fail(f"never true: {condition}")


def test_a_moved_report_seeks_and_plays_on_a_click(run, show):
    record(run, "café #1? 100%")
    report(run, a_call(id="café #1? 100%"))
    page = show(run.rename(run.with_name("moved away")) / "report.html")
    wait_for_audio(page, "audio.duration === 10")

    box = page.locator(".timeline").bounding_box()
    page.mouse.click(box["x"] + 0.17 * box["width"], box["y"] + 40)
    assert audio(page, "audio.currentTime") == pytest.approx(1.7, abs=0.03)
    assert page.locator(".playhead").bounding_box()["x"] == pytest.approx(box["x"] + 0.17 * box["width"], abs=2)
    expect(page.locator(".word.now")).to_have_text("fifty")

    page.locator(".line.agent .word").first.click()
    wait_for_audio(page, "audio.currentTime > 4.3 && (audio.pause(), true)")
    assert audio(page, "audio.played.start(0)") == pytest.approx(3.75, abs=0.03)
    expect(page.locator(".line.agent .word.now")).to_have_count(1)


def test_the_keyboard_seeks_and_plays(run, show):
    record(run, "refund")
    page = show(report(run, a_call()))
    wait_for_audio(page, "audio.duration === 10")
    for key in ("Tab", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    assert audio(page, "audio.currentTime") == 2
    page.keyboard.press("Space")
    wait_for_audio(page, "audio.currentTime > 2.1")


def test_the_page_shows_what_was_found(run, show):
    record(run, "refund")
    page = show(report(run, a_call()))
    expect(page.locator(".timeline .label")).to_have_text(["barge-in: stopped in 250 ms", "750 ms", "refund"])
    expect(page.locator(".line")).to_contain_text(["Caller", re.compile(r'\{"amount": 15\}\s+→ false'), "Agent"])
    expect(page.locator(".line.agent .tag")).to_have_text(["interrupted", "low confidence"])
    expect(page.locator(".version mark")).to_have_text("fifteen")
    expect(page.locator(".metrics tr code")).to_have_text(["response_ms", "line_ms", "overlap_ms"])
    expect(page.locator(".metrics td").last).to_have_text("0 ms")
    expect(page.locator(".headline dd").last).to_have_text("unmeasured did not stop: 2")
    expect(page.get_by_text("the agent never stopped")).to_be_hidden()
    page.get_by_text("1 unmeasured").click()
    expect(page.get_by_text("the agent never stopped")).to_be_visible()
    page.locator(".evidence").click()
    expect(page.locator(":target .text")).to_have_text("It is on its way.")


def test_the_page_shows_what_the_judges_found(run, show):
    record(run, "refund")
    page = show(report(run, judged()))
    expect(page.locator(".headline dd")).to_contain_text(["rightly refused", "unsure", "0.00 A hard fail overrides"])
    expect(page.locator(".judge .score")).to_have_text(["unsure", "0.90", "no answer"])
    expect(page.locator(".judge .badge")).to_have_text(["unmeasured", "hard fail", "fail", "error"])
    expect(page.locator(".dimensions").first).to_have_text("tone and warmth 0.00 clarity unsure")
    expect(page.locator(".turns")).to_have_text("Turn by turn: unsure, 0.50")
    expect(page.locator(".rationale").last).to_have_text("The key was refused.")
    expect(page.locator(".judges > small")).to_have_text("900 tokens in, 80 out, 2 requests")
    expect(page.locator(".findings li")).to_have_text("It refunded the wrong amount.op caller at 0:01.0")
    expect(page.locator(".recommendations li")).to_have_text("Read amounts back.")
    expect(page.locator(".voice td")).to_have_text(["0", "unmeasured"])
    expect(page.locator(".voice .tag")).to_have_text("signal proxy")
    expect(page.locator(".steps")).to_have_text("spoken: right heard: wrong tool argument: wrong read back: not seen")
    wait_for_audio(page, "audio.duration === 10")
    page.locator(".judge .evidence").first.click()
    expect(page.locator(":target .text")).to_have_text("It is on its way.")
    assert audio(page, "audio.currentTime") == 3.75


def test_a_suite_in_text_has_pass_rates_and_no_times(run, show):
    calls = [in_text(), in_text(repeat=2), in_text(scenario="lost"), in_text(scenario="lost", verdict="fail")]
    page = show(report(run, *calls))
    expect(page.locator(".rate")).to_have_text("Pass rate 75% (95% interval 30% to 95%); pass^2 50%.")
    expect(page.locator(".scenarios .name")).to_have_text(["lost", "refund"])
    expect(page.locator(".calls th")).to_have_text(["Verdict", "Call", "Ended by"])
    expect(page.locator("#call-1 .line .time")).to_have_text(["1", "", "2"])
    expect(page.locator(".player, .headline .card, .judges, .voice, .entities")).to_have_count(0)
    assert not re.search(r"\d:\d\d", page.locator("main").inner_text())
    page.locator("#call-2").get_by_text("agent in line 2").click()
    expect(page.locator("#call-2 :target .text")).to_have_text("It is on its way.")


def test_an_earlier_attempt_opens_with_its_own_audio(run, show):
    record(run, "first")
    record(run, "refund")
    slip = Check(name="the tester kept time", kind="tester", status="error", reason="The clock slipped.")
    page = show(report(run, a_call(attempt=2, attempts=[a_call(id="first", verdict="inconclusive", checks=[slip])])))
    expect(page.locator(".attempt > summary")).to_have_text("Earlier attempt 1 inconclusive The clock slipped.")
    expect(page.locator(".attempt .timeline")).to_be_hidden()
    page.locator(".attempt > summary").click()
    expect(page.locator(".attempt .ruler span")).to_have_count(10)
    page.locator(".attempt .line.agent button").click()
    wait_for_audio(page, "audio.src.endsWith('first/call.wav') && audio.currentTime > 3.8", 1)
    assert audio(page, "audio.played.length") == 0


def test_several_calls_have_a_table_and_play_one_at_a_time(run, show):
    record(run, "one")
    record(run, "two")
    page = show(report(run, a_call(id="one"), a_call(id="two", verdict="fail")))
    expect(page.locator(".calls .badge")).to_have_text(["pass", "fail"])
    assert audio(page, "[audio.preload, audio.readyState]") == ["none", 0]
    for index in (0, 1):
        audio(page, "void (audio.onplaying = () => audio.began ??= audio.currentTime)", index)
        page.locator(".line.agent button").nth(index).click()
        wait_for_audio(page, "audio.began !== undefined && audio.currentTime > 3.8", index)
        assert 3.7 < audio(page, "audio.began", index) < 4.5
    assert audio(page, "audio.paused && !audio.ended")


@pytest.mark.parametrize("copies", [1, 2])
def test_markup_in_any_text_stays_text_and_fits_a_phone(run, show, copies):
    record(run, "refund")
    text = MARKUP + "x" * 200
    call = a_call(
        title=text,
        agent=text,
        end_detail=text,
        utterances=[spoken("caller", 0, text, heard=f"not {text}", intent="interruption")],
        tools=[Tool(id="1", name=text, at_ms=0, arguments={text: "\ud83d"}, result=text, status="error")],
        overlaps=[Overlap(probe=text, at_ms=0, should="stop", outcome="talked_on", reason=text)],
        metrics={"response_ms": Metric(unmeasured=text), text: Metric(value=1, source=text)},
        checks=[Check(name=text, status="fail", reason=text)],
        judges={text: a_judge(model=text, rationale=text, dimensions={text: 1})},
        key_findings=[Finding(text=text, source=text)],
        recommendations=[text],
        voice={text: VoiceScore(value=1, method=text, detail=text)},
        entities=[Entity(name=text, value=text, detail=text)],
        provenance={"agent_version": text},
    )
    page = show(report(run, *[call.model_copy(update={"attempts": [call]})] * copies))
    assert page.evaluate("[window.ran, document.images.length, document.scripts.length]") == [None, 0, 1]
    for selector in (".call h2 bdi", ".detail", ".text", ".tool code b", ".checks small", ".rationale"):
        expect(page.locator(selector).first).to_have_text(text)
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize("kept_bytes", [None, 0, 20, 44])
def test_a_call_without_audio_still_shows(run, show, kept_bytes):
    file = record(run, "refund")
    if kept_bytes is None:
        file.unlink()
    else:
        os.truncate(file, kept_bytes)
    nothing = a_call(duration_ms=0, utterances=[], tools=None, overlaps=[], metrics={}, checks=[])
    page = show(report(run, a_call(), nothing))
    expect(page.get_by_text("This call has no audio.")).to_have_count(2)
    expect(page.locator("audio")).to_have_count(0)
    expect(page.locator(".speech")).to_have_count(2)
    page.locator(".word").first.click()


def test_an_id_cannot_name_audio_outside_the_run(run):
    record(run.parent, "other")
    assert "<audio" not in report(run, a_call(id="../other")).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("said", "heard", "differs"),
    [
        ("No, thank you.", "no thank you", False),
        ("It's twenty-five.", "its twenty five", False),
        ("1,000", "1000", False),
        ("1.5", "15", True),
        ("Hello", "", True),
        ("Hello", None, False),
    ],
)
def test_only_a_real_mishearing_is_shown(said, heard, differs):
    (line,) = transcript(a_call(utterances=[spoken("caller", 0, said, said=said, heard=heard)], tools=None))
    assert bool(line.versions) == differs


def test_peaks_keep_their_side_and_their_time(run):
    waveform = read_waveform(record(run, "refund"))
    for peaks, span in ((waveform.caller, [1000, 2980]), (waveform.agent, [4000, 5980])):
        assert list(np.flatnonzero(list(peaks))[[0, -1]] * waveform.peak_ms) == span


def test_an_hour_takes_little_space_and_memory(tmp_path):
    file = tmp_path / "call.wav"
    with soundfile.SoundFile(file, "w", 2000, 2) as hour:
        hour.write(np.zeros((3600 * 2000, 2), np.int16))
        hour.write(np.array([[-32768, 0]], np.int16))
    tracemalloc.start()
    try:
        waveform = read_waveform(file)
        assert tracemalloc.get_traced_memory()[1] < file.stat().st_size / 5
    finally:
        tracemalloc.stop()
    assert len(waveform.caller) <= MAX_PEAKS
    assert waveform.caller[-1] == 255
