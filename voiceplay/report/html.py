"""report.html"""

from pathlib import Path

from voiceplay.scoring.results import RunResult

REPORT_FILE = "report.html"


def write_report(run: Path, result: RunResult) -> Path:
    return run / REPORT_FILE
