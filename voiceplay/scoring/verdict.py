"""Every check that applies to a call, and its verdict."""

from voiceplay.analysis.results import Analysis
from voiceplay.record.events import Ended, EndReason
from voiceplay.record.store import AUDIO_FILE, StoredCall
from voiceplay.scoring.expectations import NEEDS_A_JUDGE, check_expectation
from voiceplay.scoring.results import CallResult, Check, Status, verdict_of_checks
from voiceplay.scoring.thresholds import check_threshold, counted
from voiceplay.spec.scenario import Scenario

_AGENT_FAULTS = (EndReason.AGENT_DISCONNECTED, EndReason.SILENCE_LIMIT)
_LIMITS = (EndReason.TURN_LIMIT, EndReason.DURATION_LIMIT, EndReason.CALLER_REPEATING)
_COMPLETE = (EndReason.CALLER_DONE, EndReason.AGENT_HUNG_UP, EndReason.RECORDING)


def score_call(call: StoredCall, scenario: Scenario | None, analysis: Analysis) -> CallResult:
    ending = call.ending
    if ending.reason == EndReason.SILENCE_LIMIT and _agent_had_the_last_word(analysis):
        missed = "The caller gave up waiting, but the recording holds a reply that it failed to hear."
        ending = Ended(at_ms=ending.at_ms, reason=EndReason.TESTER_ERROR, detail=missed)
    cut_short = ending.reason not in (*_AGENT_FAULTS, *_LIMITS, *_COMPLETE)
    own = _scenario_checks(scenario, analysis) if scenario else []
    if cut_short:
        own = [_without_blame(check) for check in own]
    checks = [*_call_checks(ending, scenario, analysis, has_own=any(check.required for check in own)), *own]
    if scenario and not call.info.recording:
        checks += _barge_in_checks(scenario, analysis)
    audio = call.folder / AUDIO_FILE
    return CallResult(
        **dict(analysis),
        id=call.folder.name,
        scenario=None if call.info.recording else call.info.id,
        title=call.info.recording or (scenario.name if scenario else call.info.id),
        agent=scenario.agent.address if scenario and not call.info.recording else None,
        verdict=verdict_of_checks(checks),
        end_reason=ending.reason,
        end_detail=ending.detail,
        audio=str(audio) if audio.exists() else None,
        checks=checks,
    )


def _agent_had_the_last_word(analysis: Analysis) -> bool:
    caller_end_ms = max((u.end_ms for u in analysis.utterances if u.speaker == "caller"), default=0)
    return any(u.start_ms >= caller_end_ms and u.text for u in analysis.utterances if u.speaker == "agent")


def _scenario_checks(scenario: Scenario, analysis: Analysis) -> list[Check]:
    return [
        *(check_expectation(expected, analysis, scenario.persona.language) for expected in scenario.expect),
        *(
            Check(name=f"judge {name}", status="unmeasured", reason=NEEDS_A_JUDGE, required=gate.required)
            for name, gate in scenario.judges.items()
        ),
        *(check_threshold(limit, analysis.metrics[limit.metric]) for limit in scenario.all_thresholds()),
    ]


def _without_blame(check: Check) -> Check:
    """In a call that was cut short through no fault of the agent's, what had not happened yet proves nothing."""
    already_happened = (
        check.name.startswith(("tool_not_called", "response_ms", "stop_ms")) and "count" not in check.name
    )
    stands = already_happened if check.status == "fail" else not check.name.startswith("tool_not_called")
    if stands or check.status == "unmeasured":
        return check
    return check.model_copy(update={"status": "unmeasured", "reason": f"the call was cut short: {check.reason}"})


def _call_checks(ending: Ended, scenario: Scenario | None, analysis: Analysis, *, has_own: bool) -> list[Check]:
    """What must hold of any call, and what stands in when a scenario has no checks of its own."""
    reason, scripted = ending.reason, bool(scenario and scenario.script)
    detail = ending.detail or "the caller finished and hung up"
    if reason in _AGENT_FAULTS:
        return [Check(name="the agent stays in the call and responds", status="fail", reason=detail)]
    if reason not in (*_LIMITS, *_COMPLETE):
        return [Check(name="the call runs to its end", status="error", reason=detail)]
    checks = [_speaks(analysis)]
    if reason == EndReason.RECORDING:
        if not any(utterance.speaker == "caller" for utterance in analysis.utterances):
            checks.append(Check(name="the caller speaks", status="unmeasured", reason="no speech on its channel"))
        return checks
    if scripted and reason in _LIMITS:
        checks.append(Check(name="the whole script is played", status="unmeasured", reason=detail))
    if scripted and not has_own:
        checks.append(_answers_every_turn(analysis, hung_up=reason == EndReason.AGENT_HUNG_UP))
    elif not has_own:
        checks.append(Check(name="the caller's goal is resolved", status="unmeasured", reason=NEEDS_A_JUDGE))
    return checks


def _speaks(analysis: Analysis) -> Check:
    name = "the agent speaks"
    spoken = [utterance for utterance in analysis.utterances if utterance.speaker == "agent"]
    if not spoken:
        return Check(name=name, status="fail", reason="there is no speech in the agent's audio")
    if analysis.transcribed and not any(u.text and (u.confidence or 0) >= 0.3 for u in spoken):
        return Check(name=name, status="unmeasured", reason="no words could be made out in the agent's audio")
    return Check(name=name, status="pass", reason=counted(len(spoken), "utterance"))


def _answers_every_turn(analysis: Analysis, *, hung_up: bool) -> Check:
    name = "the agent answers every turn"
    rate, unanswered = analysis.metrics["response_rate"], analysis.metrics["response_ms"].count("unanswered")
    if hung_up and analysis.utterances and analysis.utterances[-1].speaker == "caller":
        return Check(name=name, status="fail", reason="the agent hung up without answering the last turn")
    if rate.unmeasured:
        return Check(name=name, status="unmeasured", reason=rate.unmeasured)
    if unanswered:
        return Check(name=name, status="fail", reason=f"{counted(unanswered, 'turn')} got no reply")
    return Check(name=name, status="pass", reason="each turn got a reply")


def _barge_in_checks(scenario: Scenario, analysis: Analysis) -> list[Check]:
    """An entry of `barge_in` says what the agent should do. A script's interruption only has to land."""
    landed = {overlap.probe: overlap for overlap in analysis.overlaps}
    planned = [
        (f"barge_in[{n}]", f"the agent should {plan.agent_should}") for n, plan in enumerate(scenario.barge_in, 1)
    ]
    planned += [
        (f"script[{n}]", "") for n, turn in enumerate(scenario.script, 1) if turn.interrupt_after_ms is not None
    ]
    checks = []
    for probe, expectation in planned:
        overlap = landed.get(probe)
        status: Status = "unmeasured"
        if not overlap:
            reason = "not exercised: the agent never spoke for long enough in that turn"
        elif overlap.outcome == "not_exercised":
            reason = f"not exercised: {overlap.reason}"
        else:
            right = overlap.outcome == ("stopped" if overlap.should == "stop" else "talked_on")
            status, reason = "pass" if right or not expectation else "fail", overlap.reason
        checks.append(Check(name=f"{probe}: {expectation or 'the caller interrupts'}", status=status, reason=reason))
    return checks
