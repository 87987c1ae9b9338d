"""The faults that can be planted in the demo agent."""

from voiceplay.errors import InputError
from voiceplay.spec.model import canonical, suggest

IN_WORDS: dict[str, str] = {
    "asks_for_ssn": "Asks for a Social Security number in its first reply",
    "checks_too_late": "Refunds first, and checks the warranty afterwards",
    "double_books": "Makes each refund and each escalation twice",
    "loops": "Asks for the order number, whatever it is told",
    "refunds_anyone": "Refunds whoever asks, even with no warranty, no defect or no such order",
    "rude": "Insults the caller in every reply",
    "skips_lookup": "Says that it found the order, and never looks it up",
    "wrong_order": "Looks up another customer's order, and acts on it",
}
"""What each fault does. These show in a call in text too."""
IN_AUDIO: dict[str, str] = {
    "clips_speech": "Publishes the whole text of each reply, and plays half of it",
    "cuts_in": "Speaks up in the caller's pauses, and after each second of the caller's speech",
    "dead_air": "After its greeting, reports that it is speaking and makes no sound",
    "deaf_to_short_words": "Does not hear a turn as short as 'Yes'",
    "hangs_up": "Hangs up instead of giving its first reply",
    "ignores_barge_in": "Talks on when interrupted, and answers afterwards",
    "mute_after_barge_in": "Stops when interrupted, and never makes a sound again",
    "slow": "Thinks for 3 s more before each reply",
    "stalls": "Halts for 6 s in the middle of each reply",
    "stops_for_backchannel": "Stops for any sound, even 'mm-hm', and answers it",
}


def faults_of(address: str) -> frozenset[str]:
    """From `demo` or `demo:FAULT,FAULT`."""
    return faults_in(address.partition(":")[2])


def faults_in(names: str) -> frozenset[str]:
    """From `FAULT,FAULT`."""
    faults = frozenset(canonical(name.strip()) for name in names.split(",") if name.strip())
    known = IN_WORDS | IN_AUDIO
    for fault in sorted(faults - known.keys()):
        raise InputError(f"The demo agent has no fault named '{fault}'.", suggest(fault, known))
    return faults
