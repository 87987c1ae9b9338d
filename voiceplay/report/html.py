"""report.html: one page for a run, which loads nothing but the audio beside it."""

import hashlib
from base64 import b64encode
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from voiceplay.record import store
from voiceplay.report import wording
from voiceplay.report.figures import Figure, figures
from voiceplay.report.sweep import limit_sentence, rows, sweep_csv
from voiceplay.report.transcript import transcript
from voiceplay.report.waveform import Waveform, read_waveform
from voiceplay.scoring.rates import pass_rates
from voiceplay.scoring.results import CallResult, RunResult, Sweep

REPORT_FILE, SWEEP_TABLE, SWEEP_PLOTS = "report.html", "sweep.csv", "sweep.svg"


@dataclass(frozen=True)
class _Section:
    anchor: str
    call: CallResult
    figures: dict[str, Figure]
    waveform: Waveform | None
    audio_url: str
    length_ms: float
    attempts: list["_Section"]

    @property
    def timed(self) -> bool:
        """The times of a call in text only give its order."""
        return self.call.mode == "audio"


def write_report(run: Path, result: RunResult) -> Path:
    style, script = ((files("voiceplay.report") / name).read_text(encoding="utf-8") for name in ("page.css", "page.js"))
    templates = Environment(
        loader=PackageLoader("voiceplay.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(wording=wording)
    templates.filters.update(
        clock=wording.clock, score=wording.score, as_json=wording.as_json, base64=_base64, transcript=transcript
    )
    rate, scenarios = pass_rates(result.calls)
    page = templates.get_template("page.html").render(
        name=run.resolve().name,
        verdict=result.verdict,
        rate=rate,
        scenarios=scenarios,
        skipped=result.skipped,
        sweep=_sweep(run, result.sweep) if result.sweep else None,
        sections=[_section(run, call, f"call-{number}") for number, call in enumerate(result.calls, 1)],
        style=style,
        script=script,
        policy=_policy(style, script),
    )
    file = run / REPORT_FILE
    store.write_whole(file, page.encode(errors="replace").decode())  # an agent's JSON can hold half a surrogate pair
    return file


def _sweep(run: Path, sweep: Sweep) -> dict[str, object]:
    """Writes its table and plots beside the page."""
    from voiceplay.report.plots import sweep_svg  # matplotlib takes half a second to import

    svg = sweep_svg(sweep)
    store.write_whole(run / SWEEP_PLOTS, svg)
    store.write_whole(run / SWEEP_TABLE, sweep_csv(sweep))
    return {
        "rows": rows(sweep),
        "limits": list(map(limit_sentence, sweep.limits)),
        "svg": svg.encode(),
        "notes": sweep.caller_notes,
    }


def _section(run: Path, call: CallResult, anchor: str) -> _Section:
    # `call.audio` is where the file was when it was scored, and the folder may have moved since.
    folder = run / call.id
    in_the_run = folder.name == call.id != ".."
    waveform = read_waveform(folder / store.AUDIO_FILE) if in_the_run else None
    ends = [call.duration_ms, waveform.duration_ms if waveform else 0, *(tool.at_ms for tool in call.tools or [])]
    url = f"{quote(call.id, safe='', errors='replace')}/{store.AUDIO_FILE}"
    attempts = [_section(run, one, f"{anchor}-attempt{number}") for number, one in enumerate(call.attempts, 1)]
    return _Section(anchor, call, figures(call.metrics), waveform, url, max(ends), attempts)


def _policy(style: str, script: str) -> str:
    """Only this style and this script may run. `file:` is for browsers in which a file has no 'self'."""
    style_hash, script_hash = (_base64(hashlib.sha256(text.encode()).digest()) for text in (style, script))
    return (
        f"default-src 'none'; style-src 'sha256-{style_hash}'; script-src 'sha256-{script_hash}'; "
        "media-src 'self' file:; img-src data:; base-uri 'none'; form-action 'none'"
    )


def _base64(data: bytes) -> str:
    return b64encode(data).decode()
