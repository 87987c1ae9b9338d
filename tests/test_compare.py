import json
import subprocess
import sys
from datetime import UTC, datetime
from itertools import product

import numpy as np
import pytest
from scipy.stats import binomtest

from benchmarks.compare import simulate
from tests.results import a_check, calls_of, run_of
from voiceplay.cli.app import main
from voiceplay.record import store
from voiceplay.report.comparison import comparison_markdown
from voiceplay.scoring.comparison import compare_runs
from voiceplay.scoring.paired import adjusted_p, largest_drop
from voiceplay.scoring.results import JudgeResult

SOUND = calls_of("order", "P" * 5)


def compared(before, after):
    return compare_runs(run_of(before), run_of(after, dir="runs/two"))


def found(comparison, finding):
    return [(change.scenario, change.name) for change in comparison.changes if change.finding == finding]


def judged(marks, score, *, rubric="a", model="m", required=True):
    """Calls that only the judge cx decides."""
    calls = calls_of("refund", marks, provenance={"rubric_hashes": {"cx": rubric}, "judge_models": {"cx": model}})
    for call in calls:
        status = call.checks[0].status
        call.checks = [
            a_check(name="the agent spoke", kind="call"),
            a_check(name="judge cx", kind="judge", status=status, required=required),
        ]
        call.verdict = call.verdict if required else "pass"
        fields = {"status": status, "model": model, "min_score": 0.5, "rationale": "", "required": required}
        call.judges = {"cx": JudgeResult(score=score, **fields)}
    return calls


@pytest.mark.parametrize(
    ("before", "after", "verdict", "code"),
    [
        ("PPPPP", "FFFFF", "regression", 1),
        ("PPPPP", "PPPPP", "no_regression", 0),
        ("FFFFF", "PPPPP", "no_regression", 0),
        ("FFFFF", "FFFFF", "no_regression", 0),
        ("P" * 40, "P" * 30 + "F" * 10, "regression", 1),
        ("P" * 40, "P" * 39 + "F", "no_regression", 0),
        ("P", "P", "too_thin", 3),
        ("P", "F", "too_thin", 3),
        ("PPPP", "FFFF", "too_thin", 3),
        ("PPPPP", "PPPPF", "too_thin", 3),
        ("P" * 12, "P" * 5 + "?" * 7, "too_thin", 3),
        ("PPPPP", "?????", "nothing_comparable", 3),
    ],
)
def test_verdicts(before, after, verdict, code):
    comparison = compared(calls_of("refund", before), calls_of("refund", after))
    assert (comparison.verdict, comparison.exit_code) == (verdict, code)


def test_a_regression_names_its_scenario_check_and_call():
    comparison = compared([*SOUND, *calls_of("refund", "P" * 6)], [*calls_of("refund", "PFFFFF")[::-1], *SOUND])
    assert ("refund", "says warranty") in found(comparison, "worse")
    assert "order" not in {change.scenario for change in comparison.changes}
    assert (
        "`refund`: passed 6/6 → 1/6 (p = 0.031)  \n  `says warranty: as it was heard` (call `refund-2`)"
        in comparison_markdown(comparison)
    )


def test_one_scenarios_gain_does_not_hide_anothers_loss():
    before, after = ([*calls_of("order", one * 6), *calls_of("refund", other * 6)] for one, other in ("FP", "PF"))
    comparison = compared(before, after)
    assert comparison.verdict == "regression" and ("order", "verdict") in found(comparison, "better")


@pytest.mark.parametrize(("before", "after"), [("P", "P"), ("P", "F"), ("PPP", "FFF"), ("PPPP", "PPFF")])
def test_the_repeats_that_it_asks_for_do_settle_it(before, after):
    needed = compared(calls_of("refund", before), calls_of("refund", after)).repeats_needed
    times = -(-needed // len(before))
    assert compared(calls_of("refund", before * times), calls_of("refund", after * times)).verdict != "too_thin"


@pytest.mark.parametrize(("after_ms", "finding"), [(1300, "worse"), (840, "unclear"), (500, "better")])
def test_a_time_counts_only_if_it_moves_enough_to_matter(after_ms, finding):
    comparison = compared(calls_of("order", "P" * 8, 800), calls_of("order", "P" * 8, after_ms))
    assert ("order", "response_ms p50") in found(comparison, finding)
    assert (comparison.verdict == "regression") == (finding == "worse")


@pytest.mark.parametrize(("required", "verdict"), [(True, "regression"), (False, "no_regression")])
def test_a_judges_score_decides_only_if_the_judge_is_required(required, verdict):
    comparison = compared(judged("P" * 6, 0.9, required=required), judged("P" * 6, 0.6, required=required))
    assert (comparison.verdict, found(comparison, "worse")) == (verdict, [("refund", "judge cx score")])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (calls_of("refund", "P" * 9), calls_of("refund", "F" * 9, provenance={"scenario_hash": "b"})),
        (calls_of("refund", "P" * 9), calls_of("refund", "F" * 9, provenance={"pipeline_hash": "b"})),
        (calls_of("refund", "P" * 9), calls_of("refund", "F" * 9, mode="text")),
        (judged("P" * 9, 0.9), judged("F" * 9, 0.1, rubric="b")),
        (judged("P" * 9, 0.9), judged("F" * 9, 0.1, model="b")),
    ],
    ids=["scenario", "pipeline", "mode", "rubric", "judge's model"],
)
def test_an_edited_test_is_no_regression(before, after):
    assert compared(before, after).verdict == "nothing_comparable"
    beside = compared([*SOUND, *before], [*SOUND, *after])
    assert (beside.verdict, beside.pairs, beside.scenarios["refund"].edited) == ("no_regression", 5, 9)
    assert "`refund`: edited" in comparison_markdown(beside)


def test_an_edited_rubric_leaves_the_other_checks_to_compare():
    def calls(marks, rubric):
        return calls_of("refund", marks, provenance={"rubric_hashes": {"cx": rubric}})

    assert compared(calls("P" * 5, "a"), calls("F" * 5, "b")).verdict == "regression"


def test_an_agent_that_leaves_nothing_to_judge_is_no_edit():
    mute = judged("?" * 5, None)
    for call in mute:
        call.checks[0].status, call.verdict, call.provenance.judge_models = "fail", "fail", {}
    assert compared([*SOUND, *judged("P" * 5, 0.9)], [*SOUND, *mute]).verdict == "regression"


def test_what_is_in_one_run_only_is_named():
    comparison = compared([*SOUND, *calls_of("old", "P")], [*calls_of("order", "P" * 7), *calls_of("new", "F")])
    assert (comparison.added, comparison.removed, comparison.scenarios["order"].unpaired) == (["new"], ["old"], 2)
    assert comparison.verdict == "no_regression"


@pytest.mark.parametrize(("worse", "better", "within"), [(5, 0, 1e-9), (9, 3, 1e-9), (20, 10, 0.005)])
def test_one_column_of_flips_is_the_sign_test(worse, better, within):
    (p,) = adjusted_p(np.array([[1.0]] * worse + [[-1.0]] * better + [[0.0]] * 4), np.zeros(1))
    assert p == pytest.approx(binomtest(worse, worse + better, alternative="greater").pvalue, abs=within)


def test_no_more_than_the_level_of_all_swaps_raise_an_alarm():
    moves = np.random.default_rng(0).normal(size=(8, 6))
    lowest = [adjusted_p(moves * np.c_[list(signs)], np.zeros(6)).min() for signs in product((1, -1), repeat=8)]
    assert 0.02 < np.mean(np.array(lowest) <= 0.05) <= 0.05


@pytest.mark.parametrize(("down", "up", "pairs"), [(0.1, 0.1, 20), (0.3, 0.05, 12), (0.05, 0, 40), (0.25, 0.2, 100)])
def test_the_largest_drop_covers_the_true_one(down, up, pairs):
    draws = np.random.default_rng(0).multinomial(pairs, [down, up, 1 - down - up], 2000)
    assert np.mean([largest_drop(worse, better, pairs) >= down - up for worse, better, _ in draws]) >= 0.95


def test_on_simulated_runs_alarms_are_rare_and_a_broken_scenario_never_passes():
    assert simulate("Flaky, unchanged", 4, 3, 40)[1] <= 0.1
    assert simulate("Flaky, one scenario breaks", 4, 10, 10)[0] == 0


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["voiceplay", "compare", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


def stored(runs, calls):
    run = store.new_run(runs)
    for call in calls:
        info = store.CallInfo(id=call.scenario, started=datetime.now(UTC), seed=call.seed, repeat=call.repeat)
        store.write_whole(store.new_call(run, info) / store.RESULT_FILE, call.model_dump_json())
    return run


def test_the_command_takes_ids_folders_and_saved_json(command, tmp_path):
    good, bad = (
        stored(tmp_path / "runs", calls_of("refund", mark * 5, provenance={"agent_version": version}))
        for mark, version in (("P", "v1"), ("F", "v2"))
    )
    code, out, _ = command(good.name, bad, "--markdown", "out/compare.md")
    assert code == 1 and "agent version v2" in out and "refund: passed 5/5 → 0/5" in out
    assert (tmp_path / "out/compare.md").read_text(encoding="utf-8").startswith("## voiceplay compare: REGRESSION")
    assert command(bad, good)[0] == 0

    (tmp_path / "saved.json").write_text(run_of(calls_of("refund", "PP")).model_dump_json(), encoding="utf-16")
    code, out, _ = command("saved.json", bad, "--json")
    assert (code, json.loads(out)["verdict"], json.loads(out)["repeats_needed"]) == (3, "too_thin", 5)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "There is no run 'x'"),
        (b"{\n]", "x:2: this is not JSON"),
        (b"{}", "not a run's"),
        (b"\xff", "not a text"),
    ],
)
def test_what_is_not_a_run_exits_2(command, tmp_path, content, message):
    if content:
        (tmp_path / "x").write_bytes(content)
    code, _, err = command("x", "x")
    assert code == 2 and message in err


def test_help_loads_no_heavy_library():
    code = "import sys, voiceplay.cli.app; sys.exit(bool({'numpy', 'pydantic', 'openai'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
