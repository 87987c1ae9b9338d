"""report.html: one page for a run, which loads nothing but the audio beside it."""

import hashlib
import json
from base64 import b64encode
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from voiceplay.record import store
from voiceplay.report.figures import Figure, figures
from voiceplay.report.transcript import transcript
from voiceplay.report.waveform import Waveform, read_waveform
from voiceplay.scoring.results import CallResult, RunResult

REPORT_FILE = "report.html"


@dataclass(frozen=True)
class _Section:
    anchor: str
    call: CallResult
    figures: dict[str, Figure]
    waveform: Waveform | None
    audio_url: str
    length_ms: float


def write_report(run: Path, result: RunResult) -> Path:
    style, script = ((files("voiceplay.report") / name).read_text(encoding="utf-8") for name in ("page.css", "page.js"))
    templates = Environment(
        loader=PackageLoader("voiceplay.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(clock=_clock, base64=_base64, as_json=_as_json, transcript=transcript)
    page = templates.get_template("page.html").render(
        name=run.resolve().name,
        verdict=result.verdict,
        sections=[_section(run, call, number) for number, call in enumerate(result.calls, 1)],
        style=style,
        script=script,
        policy=_policy(style, script),
    )
    file = run / REPORT_FILE
    store.write_whole(file, page.encode(errors="replace").decode())  # an agent's JSON can hold half a surrogate pair
    return file


def _section(run: Path, call: CallResult, number: int) -> _Section:
    # `call.audio` is where the file was when it was scored, and the folder may have moved since.
    folder = run / call.id
    in_the_run = folder.name == call.id != ".."
    waveform = read_waveform(folder / store.AUDIO_FILE) if in_the_run else None
    ends = [call.duration_ms, waveform.duration_ms if waveform else 0, *(tool.at_ms for tool in call.tools or [])]
    url = f"{quote(call.id, safe='', errors='replace')}/{store.AUDIO_FILE}"
    return _Section(f"call-{number}", call, figures(call.metrics), waveform, url, max(ends))


def _policy(style: str, script: str) -> str:
    """Only this style and this script may run. `file:` is for browsers in which a file has no 'self'."""
    style_hash, script_hash = (_base64(hashlib.sha256(text.encode()).digest()) for text in (style, script))
    return (
        f"default-src 'none'; style-src 'sha256-{style_hash}'; script-src 'sha256-{script_hash}'; "
        "media-src 'self' file:; img-src data:; base-uri 'none'; form-action 'none'"
    )


def _clock(ms: float) -> str:
    minutes, tenths = divmod(max(0, round(ms / 100)), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def _base64(data: bytes) -> str:
    return b64encode(data).decode()


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
