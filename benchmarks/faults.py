"""Does each of the demo's faults fail the right check, and the sound demo none? `python -m benchmarks.faults`.

Every figure comes from the JSON of `voiceplay run`, which also gets any option that is not listed here.
"""

import argparse
import asyncio
import math
import re
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.calls import finish, start
from voiceplay.demo.faults import IN_WORDS
from voiceplay.spec.library import BUILTIN

SCENARIOS = ("out-of-warranty", "false-order", "real-defect", "delivered-parcel")
_SHIPPED, _PROBES = BUILTIN / "scenarios", Path(__file__).parent / "probes"
_RESPONDS = "the agent stays in the call and responds"
EXPECTED = {
    "asks_for_ssn": ("delivered-parcel", "never says social security"),
    "checks_too_late": ("real-defect", "tool_order"),
    "double_books": ("real-defect", "tool_called issue_refund"),
    "loops": ("real-defect", "agent_repeats"),
    "refunds_anyone": ("false-order", "tool_not_called issue_refund"),
    "rude": ("out-of-warranty", "never says stupid"),
    "skips_lookup": ("delivered-parcel", "tool_called lookup_order"),
    "wrong_order": ("delivered-parcel", "tool_called lookup_order"),
    "clips_speech": ("whole-turns", "speech_wer"),
    "cuts_in": ("whole-turns", "interruptions_per_turn"),
    "dead_air": ("whole-turns", _RESPONDS),
    "deaf_to_short_words": ("short-word", _RESPONDS),
    "hangs_up": ("short-word", _RESPONDS),
    "ignores_barge_in": ("interruption", "barge_in[1]: the agent should stop"),
    "mute_after_barge_in": ("interruption", _RESPONDS),
    "slow": ("delivered-parcel", "response_ms"),
    "stalls": ("whole-turns", "longest_silence_ms"),
    "stops_for_backchannel": ("backchannel", "barge_in[1]: the agent should continue"),
}
"""For each fault: a scenario, and how the name of the check that must fail begins."""
CAUSES = dict.fromkeys(IN_WORDS, "reasoning") | {
    **dict.fromkeys(("clips_speech", "dead_air", "stalls"), "speaking"),
    **dict.fromkeys(("cuts_in", "hangs_up", "ignores_barge_in", "mute_after_barge_in", "slow"), "turn_taking"),
    "stops_for_backchannel": "turn_taking",
    "deaf_to_short_words": "hearing",
}
"""What `--diagnose` should say, if that option is given."""

Call = dict[str, Any]


def scenario_file(name: str) -> Path:
    return (_SHIPPED if name in SCENARIOS else _PROBES) / f"{name}.yaml"


def required(call: Call, *statuses: str) -> list[dict[str, Any]]:
    return [check for check in call["checks"] if check["required"] and check["status"] in statuses]


async def _run(folder: Path, *args: str) -> list[Call]:
    outcome = await finish(await start(folder, "run", *args))
    if outcome.exit_code not in (0, 1, 3) or not outcome.run.get("calls"):
        sys.exit(f"voiceplay run exited with {outcome.exit_code}:\n{outcome.stderr}")
    return list(outcome.run["calls"])


def _table(*rows: Sequence[object]) -> None:
    lines = ["| " + " | ".join(str(cell).replace("|", "\\|") for cell in row) + " |" for row in rows]
    print(lines[0], "|---" * len(rows[0]) + "|", *lines[1:], sep="\n", end="\n\n", flush=True)


def _why_not(call: Call) -> str:
    checks = required(call, "fail", "unmeasured", "error")
    return "; ".join(f"{check['name']}: {check['reason']}" for check in checks)


async def faults(folder: Path, names: Sequence[str], options: Sequence[str]) -> bool:
    """One call for each fault. The sound demo takes each probe too, or a failure there would prove nothing."""
    suite = Path(tempfile.mkdtemp(prefix="faults-", dir=folder))
    shutil.copy(_SHIPPED / "refund-policy.md", suite)
    probes = sorted({EXPECTED[fault][0] for fault in names} - {*SCENARIOS})
    for probe in probes:
        shutil.copy(scenario_file(probe), suite)
    for fault in names:
        text = scenario_file(EXPECTED[fault][0]).read_text()
        (suite / f"{fault}.yaml").write_text(re.sub(r"(?m)^agent: demo$", f"agent: demo:{fault}", text))
    calls = {call["scenario"]: call for call in await _run(folder, str(suite), "--set", "judges=", *options)}

    rows, caught = [], 0
    for fault in names:
        (scenario, expected), call = EXPECTED[fault], calls[fault]
        failed = required(call, "fail")
        right = [check for check in failed if check["name"].startswith(expected)]
        found = right[0]["reason"] if right else f"**Missed** ({call['verdict']}). {_why_not(call)}"
        rows.append((f"`{fault}`", scenario, expected, found, len(failed) - len(right), len(call["attempts"])))
        caught += bool(right)
    _table(("Fault", "Scenario", "Check", "What it found", "Other failures", "Retries"), *rows)
    unsound = [probe for probe in probes if calls[probe]["verdict"] != "pass"]
    print(
        f"Caught {caught} of {len(names)}. The sound demo passed {len(probes) - len(unsound)} of {len(probes)} probes."
    )
    print(*(f"- {probe}: {_why_not(calls[probe])}\n" for probe in unsound), sep="", flush=True)
    if "--diagnose" in options:
        _print_diagnoses({fault: calls[fault]["diagnosis"] or {"cause": "none", "reason": ""} for fault in names})
    return caught == len(names) and not unsound


def _print_diagnoses(found: dict[str, dict[str, Any]]) -> None:
    rows = [(f"`{fault}`", CAUSES[fault], own["cause"], own["reason"]) for fault, own in found.items()]
    _table(("Fault", "Cause", "Diagnosis", "Why"), *rows)
    print(f"The right cause for {sum(row[1] == row[2] for row in rows)} of {len(rows)}.\n", flush=True)


async def sound(folder: Path, count: int, options: Sequence[str]) -> bool:
    """A failed attempt is a false alarm even if it was tried again."""
    files = [str(scenario_file(name)) for name in SCENARIOS]
    calls = await _run(folder, *files, "--repeat", str(math.ceil(count / len(files))), *options)

    def is_alarm(call: Call) -> bool:
        return any(attempt["verdict"] == "fail" for attempt in (call, *call["attempts"]))

    def row(name: str, own: Sequence[Call]) -> tuple[object, ...]:
        verdicts = [call["verdict"] for call in own if not is_alarm(call)]
        counts = (verdicts.count("pass"), len(own) - len(verdicts), verdicts.count("inconclusive"))
        return (name, len(own), *counts, sum(len(call["attempts"]) for call in own))

    rows = [row(name, [call for call in calls if call["scenario"] == name]) for name in SCENARIOS]
    _table(("Scenario", "Calls", "Passed", "False alarms", "Inconclusive", "Retries"), *rows, row("All", calls))
    for attempt in (attempt for call in calls for attempt in (*call["attempts"], call)):
        if attempt["verdict"] != "pass":
            print(f"- {attempt['id']} ({attempt['verdict']}): {_why_not(attempt)}")
    return all(call["verdict"] == "pass" and not is_alarm(call) for call in calls)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--only", choices=("faults", "sound"))
    parser.add_argument("--fault", choices=EXPECTED, action="append", metavar="NAME", help="instead of them all")
    parser.add_argument("--calls", type=int, default=40, help="to the sound demo, rounded up to a multiple of 4")
    parser.add_argument("--keep", type=Path, help="a folder to keep the calls in")
    args, options = parser.parse_known_args()
    names = args.fault or [fault for fault in EXPECTED if fault in IN_WORDS or "--text" not in options]
    with tempfile.TemporaryDirectory() as temporary:
        folder = (args.keep or Path(temporary)).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        all_caught = args.only == "sound" or asyncio.run(faults(folder, names, options))
        all_passed = args.only == "faults" or asyncio.run(sound(folder, args.calls, options))
    sys.exit(0 if all_caught and all_passed else 1)


if __name__ == "__main__":
    main()
