"""The faults that can be planted in the demo agent."""

from voiceplay.errors import InputError
from voiceplay.spec.model import canonical, suggest

IN_WORDS: dict[str, str] = {}
"""What each fault does. These show in a call in text too."""
IN_AUDIO: dict[str, str] = {}


def faults_of(address: str) -> frozenset[str]:
    """From `demo` or `demo:FAULT,FAULT`."""
    faults = frozenset(canonical(name.strip()) for name in address.partition(":")[2].split(",") if name.strip())
    known = IN_WORDS | IN_AUDIO
    for fault in sorted(faults - known.keys()):
        raise InputError(f"The demo agent has no fault named '{fault}'.", suggest(fault, known))
    return faults
