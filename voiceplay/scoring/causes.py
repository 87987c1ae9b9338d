"""Says which part was at fault in a failed call, from its replays and what they recorded."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from voiceplay.record.events import EndReason, Event, Transcript
from voiceplay.scoring.results import CallResult, Cause, Check

_POOR_WER = 0.25
_BY_CHECK: dict[Cause, tuple[str, ...]] = {
    "turn_taking": (
        *("stop_ms", "yield_rate", "selectivity", "takeover_rate", "interruptions_per_turn", "overlap_ms"),
        *("self_interruptions", "unplayed_words"),
    ),
    "speaking": (
        *("speech_wer", "agent_words_per_s", "speaking_rate", "language_accuracy", "pronunciation_accuracy"),
        *("expressiveness", "humanness"),
    ),
    "hearing": ("hearing_wer", "stt_confidence", "transcription_correctness"),
    "tester": ("channel_wer", "caller_gap_ms", "frame_lateness_ms", "local_ttft_ms"),
}


def failures(call: CallResult) -> list[Check]:
    return [check for check in call.checks if check.required and check.status == "fail"]


def cause_of(call: CallResult, replays: Mapping[str, CallResult], events: Sequence[Event]) -> tuple[Cause, str]:
    """`replays` is by condition, and `events` are those of the clean one."""
    names = {check.name for check in failures(call)}
    again = {name: [check for check in failures(replay) if check.name in names] for name, replay in replays.items()}
    if again.get("text"):
        return "reasoning", f"It fails in text too, with nothing to hear or time: {_told(again['text'][0])}."
    if again.get("clean"):
        in_text = replays["text"].verdict == "pass" if "text" in replays else False
        cause, evidence = _in_clean_audio(replays["clean"], again["clean"], events, passes_in_text=in_text)
        return cause, f"It {'passes in text and ' * in_text}fails in clean audio: {evidence}."
    if undecided := [name for name, replay in replays.items() if replay.verdict == "inconclusive" and name != "text"]:
        return "unsure", f"The {undecided[0]} replay has no verdict."
    if not again.get("degraded"):
        return "unsure", "No replay failed in the same way, so it comes and goes. Measure it with --repeat."
    cause, check = _by_check(again["degraded"]) or ("hearing", again["degraded"][0])
    return cause, f"It fails only when the caller's audio is degraded: {_told(check)}."


def _by_check(failed: Sequence[Check]) -> tuple[Cause, Check] | None:
    for cause, metrics in _BY_CHECK.items():
        for check in failed:
            measured = check.kind in ("threshold", "voice") and check.name.split()[0] in metrics
            if measured or (cause == "turn_taking" and check.kind == "barge_in"):
                return cause, check
    return None


def _in_clean_audio(
    call: CallResult, failed: Sequence[Check], events: Sequence[Event], *, passes_in_text: bool
) -> tuple[Cause, str]:
    if call.end_reason == EndReason.SILENCE_LIMIT:
        return _why_silent(call, events)
    if found := _by_check(failed):
        return found[0], _told(found[1])
    if call.end_reason == EndReason.AGENT_DISCONNECTED:
        return "turn_taking", f"the agent left out of turn ({call.end_detail.rstrip('.')})"
    if all(check.kind == "threshold" and not check.name.startswith("agent_repeats") for check in failed):
        pauses = [
            (after.start_ms - before.end_ms, before.speaker == after.speaker == "agent")
            for before, after in pairwise(call.utterances)
            if after.speaker == "agent"
        ]
        if max(pauses, default=(0, False))[1] and any(check.name.startswith("longest_silence") for check in failed):
            return "speaking", f"the agent's voice halts for {max(pauses)[0]:.0f} ms in the middle of its turn"
        return "turn_taking", _told(failed[0])
    speech, hearing, control = (call.metrics[name].value or 0 for name in ("speech_wer", "hearing_wer", "channel_wer"))
    if speech > _POOR_WER or any("the agent's own text" in check.reason for check in failed):
        return "speaking", f"its audio lacks words that are in its own text (speech_wer {speech:g})"
    if control > _POOR_WER and hearing <= control:
        return "tester", f"voiceplay's own Whisper cannot follow the caller either (channel_wer {control:g})"
    if passes_in_text or hearing > _POOR_WER:
        return "hearing", f"the words did not reach it as they were said ({_told(failed[0])})"
    if call.metrics["hearing_wer"].value is None:
        return "unsure", "with no transcript of its own and no text replay, hearing and reasoning look alike"
    return "reasoning", f"it heard the caller (hearing_wer {hearing:g}), and still {_told(failed[0])}"


def _why_silent(call: CallResult, events: Sequence[Event]) -> tuple[Cause, str]:
    last = next((one for one in reversed(call.utterances) if one.speaker == "caller"), None)
    if last and last.intent == "interruption":
        return "turn_taking", "the agent never speaks again after it is interrupted"
    texts = [event for event in events if isinstance(event, Transcript) and event.text.strip()]
    since = {event.speaker for event in texts if event.at_ms > (last.start_ms if last else 0)}
    if "agent" in since:
        return "speaking", "the agent publishes a reply, and makes no sound"
    if "caller" not in since and call.metrics["hearing_wer"].value is not None:
        return "hearing", "the agent never transcribes the caller's last turn"
    return "turn_taking", "the agent never takes its turn"


def _told(check: Check) -> str:
    return f"{check.name} ({check.reason.rstrip('.')})"
