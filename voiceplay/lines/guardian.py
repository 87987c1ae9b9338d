"""Ties any program's life to voiceplay's: `child("voiceplay.lines.guardian", PROGRAM, ARG...)`.

All that the program prints goes to stderr. The guardian exits when the program does.
"""

import ctypes
import signal
import subprocess
import sys

from voiceplay.processes import when_parent_leaves

_PR_SET_PDEATHSIG = 1


def _die_with_guardian() -> None:
    """Covers a kill that takes voiceplay and this process together. Only Linux can."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def main(command: list[str]) -> int | str:
    try:
        program = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=sys.stderr,
            preexec_fn=_die_with_guardian if sys.platform == "linux" else None,
        )
    except OSError as error:
        return str(error)
    when_parent_leaves(program.kill)  # asked politely, a server waits for its rooms to empty
    return program.wait()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
