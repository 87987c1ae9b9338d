"""Classifies real overlaps: did the speaker who had the floor yield it, or talk through a backchannel?

Run as `python -m benchmarks.overlaps`, with VOICEPLAY_CORPUS set. The clips are from the AMI Meeting Corpus
(AMI Consortium, CC BY 4.0), cut by Attention Labs. Their labels come from AMI's manual word alignments.
"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.speech import corpus_folder
from voiceplay.analysis.measure import measure_recording
from voiceplay.analysis.results import Overlap

CLIPS = "conversations/ami_two_channel"


@dataclass(frozen=True)
class Case:
    name: str
    yields: bool
    stop_ms: float
    """From the labelled onset to the end of the floor holder's labelled run of words."""
    found: Overlap | None

    @property
    def is_right(self) -> bool:
        wanted = ("stop", "stopped") if self.yields else ("continue", "talked_on")
        return self.found is not None and (self.found.should, self.found.outcome) == wanted


def classify(label_file: Path) -> Case:
    label = json.loads(label_file.read_text())
    onset_ms = label["caller_onset_sec"] * 1000
    end_ms = next(end * 1000 for _, end in label["reference_render"]["agent_segments_sec"] if end * 1000 > onset_ms)
    analysis = measure_recording(label_file.with_suffix(".flac"))
    turn = next(one for one in analysis.utterances if one.speaker == "caller" and one.end_ms > onset_ms)
    found = next((overlap for overlap in analysis.overlaps if overlap.at_ms == turn.start_ms), None)
    return Case(label["id"], label["expected"]["yield"], end_ms - onset_ms, found)


def main() -> None:
    corpus = corpus_folder()
    if not corpus:
        sys.exit("Set VOICEPLAY_CORPUS to the folder that holds the AMI clips.")
    cases = [classify(file) for file in sorted((corpus / CLIPS).glob("*.json"))]
    for case in cases:
        label = f"yields after {case.stop_ms:.0f} ms" if case.yields else "talks on"
        found = f"{case.found.outcome}: {case.found.reason}" if case.found else "no overlap found"
        print(f"{'right' if case.is_right else 'WRONG':6}{case.name:24}{label:22}{found}")
    for name, yields in (("Interruptions", True), ("Backchannels", False)):
        own = [case for case in cases if case.yields == yields]
        print(f"{name}: {sum(case.is_right for case in own)} of {len(own)}")


if __name__ == "__main__":
    main()
