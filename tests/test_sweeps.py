"""`voiceplay sweep` and `--diagnose`."""

import csv
import random
from pathlib import Path
from xml.etree import ElementTree

import pytest
from aiohttp import web
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import voiceplay
from benchmarks.calls import finish, start
from benchmarks.limits import KINDS, planted, searched
from tests.chat_agent import chat_agent, write_scenario
from voiceplay.scoring.sweeps import mean_interval
from voiceplay.spec.settings import Overrides, load_plan
from voiceplay.spec.sweep import read_design, split_values

seeded = settings(derandomize=True, deadline=None, database=None)


@pytest.fixture
def scenario(project):
    return write_scenario(project / "ask.json", script=["One.", "Two."], expect=[{"says": "yes"}])


@seeded
@given(st.lists(st.text("ab1 ,:-").map(str.strip).filter(bool) | st.just("{a: [1, 2], b: 3}"), max_size=5))
def test_values_read_back_from_a_list(values):
    written = (f'"{value}"' if "," in value and "{" not in value else value for value in values)
    assert split_values(", ".join(written)) == values


@pytest.mark.parametrize(
    ("vary", "limit", "problem"),
    [
        ([], None, "nothing to sweep"),
        (["noise.snr_db"], None, "expected a key"),
        (["noise.snr_db=0..20"], None, "--find-limit"),
        (["noise.snr_db=1"], "Noise.SNR-dB=0..5", "swept twice"),
        (["agent.headers.Key=a,b"], None, "cannot vary"),
        ([], "noise.snr_db=5..5", "empty"),
        ([f"k{n}=1,2,3,4" for n in range(5)], None, "1,024 cells"),
    ],
)
def test_a_sweep_that_cannot_work_is_refused(vary, limit, problem):
    with pytest.raises(voiceplay.InputError, match=problem):
        read_design(vary, limit)


def test_a_key_inside_a_list_can_be_set(project):
    barge_ins = [{"agent_turn": 1, "say": "No."}, {"agent_turn": 2, "say": "No."}]
    keys = {"script": ["One.", "Two."], "barge_in": barge_ins}
    changes = ["script[2].interrupt_after_ms=300", "script.1=Uno.", "barge_in.after_ms=50"]
    scenario = load_plan(keys, Overrides(assignments=changes)).scenario
    assert [(turn.text, turn.interrupt_after_ms) for turn in scenario.script] == [("Uno.", None), ("Two.", 300)]
    assert [plan.after_ms for plan in scenario.barge_in] == [50, 50]
    with pytest.raises(voiceplay.InputError, match="counted from 1"):
        load_plan(keys, Overrides(assignments=["script[0].text=Zero."]))


@seeded
@given(st.lists(st.integers(100, 200), min_size=2, max_size=9, unique=True))
def test_the_interval_of_a_mean_is_students(readings):
    high = stats.ttest_1samp(readings, 0).confidence_interval().high
    assert mean_interval([*readings, None]).high == pytest.approx(high, abs=1e-3)


def test_the_search_finds_planted_limits_and_admits_when_there_is_none():
    agents = [planted(KINDS[1], random.Random(seed)) for seed in range(10)]
    found = [(limit, searched(passes).estimate()) for limit, passes in agents]
    assert sum(one.finding == "passes_above" and one.low <= limit <= one.high for limit, one in found) >= 8
    assert searched(lambda _: True).estimate().finding == "always_passes"
    assert searched(lambda _: False).estimate().finding == "always_fails"


async def test_a_grid_shares_its_seeds_and_writes_a_table_and_plots(scenario, project):
    flags = ("--vary", "script[1]=Yes.,=2+$x$<b>", "--vary", "limits.turns=2,3", "--repeat", "2", "--csv", "out.csv")
    async with chat_agent(lambda messages: messages[-1]["content"]) as agent:
        outcome = await finish(await start(project, "sweep", str(scenario), "--agent", agent.address, *flags))
    assert outcome.exit_code == 1, outcome.stderr
    assert [call["seed"] for call in outcome.run["calls"]] == [0, 1] * 4
    assert [cell["pass_rate"]["rate"] for cell in outcome.run["sweep"]["cells"]] == [1, 1, 0, 0]
    table = list(csv.DictReader(Path("out.csv").read_text().splitlines()))
    assert [(row["script[1]"], row["passed"]) for row in table[1:3]] == [("Yes.", "2"), ("'=2+$x$<b>", "0")]
    plots = ElementTree.parse(Path(outcome.run["dir"], "sweep.svg"))
    assert "=2+$x$<b>" in plots.getroot().itertext()
    assert voiceplay.load_run().sweep.model_dump(mode="json") == outcome.run["sweep"]


async def test_a_search_stops_when_the_agent_is_down_and_resumes(scenario):
    def answer(messages):
        if len(agent.requests) in down:
            return web.Response(status=429)
        return "Yes." if int(messages[-1]["content"].partition(".")[0]) < 640 else "No."

    write_scenario(scenario, expect=[{"says": "yes"}])
    options, down = {"find_limit": ("script[1]", 200, 2000), "precision": 100}, range(4, 11)
    async with chat_agent(answer) as agent:
        first = await voiceplay.asweep(scenario, agent=agent.address, **options)
        stopped_after, down = len(agent.requests), ()
        second = await voiceplay.asweep(scenario, agent=agent.address, resume=True, **options)
    (limit,) = second.sweep.limits
    assert (second.dir, stopped_after, limit.finding) == (first.dir, 9, "passes_below")
    assert limit.low <= 640 <= limit.high <= limit.low + 100
    assert limit.summary == f"passes up to {limit.value:g} ({limit.low:g} to {limit.high:g})"


def test_a_bad_value_costs_no_call(scenario):
    with pytest.raises(voiceplay.InputError, match=r"--vary limits\.turns.*not 'many'"):
        voiceplay.sweep(scenario, agent="demo", text=True, vary={"limits.turns": [2, "many"]})
    assert not Path("runs").exists()


def test_a_failure_that_repeats_in_text_is_one_of_reasoning(project):
    call = voiceplay.call("scripted", agent="demo:double_books", text=True, diagnose=True)
    assert (call.diagnosis.cause, call.diagnosis.replays) == ("reasoning", {"text": "fail"})
    assert [one.diagnosis for one in voiceplay.score(voiceplay.load_run().dir).calls] == [call.diagnosis]


async def test_a_failure_that_does_not_repeat_gets_no_cause(scenario):
    replies = iter(["No.", "No.", "Yes.", "Yes."])
    async with chat_agent(lambda _: next(replies)) as agent:
        call = await voiceplay.acall(scenario, agent=agent.address, diagnose=True)
    assert (call.verdict, call.diagnosis.cause) == ("fail", "unsure")
