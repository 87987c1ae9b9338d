"""Collects scenario files as tests, and offers the `voiceplay` fixture.

pytest loads this in every project that has voiceplay installed, so it imports the rest only to place a call.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import pytest

from voiceplay.errors import InputError, VoiceplayError

if TYPE_CHECKING:
    from voiceplay.api import CallOptions, Place
    from voiceplay.scoring.results import CallResult

_SUFFIXES = (".yaml", ".yml", ".json", ".toml")
_SCENARIO_KEY = re.compile(rb"""(?im)(?:^|[{,]\s*(?="))["']?(?:goal|script|facts|barge_in)["']?\s*[:=]|^\[\[script]]""")
_FLAGS = {
    "agent": "The agent's address.",
    "agent_version": "A label for the results, such as a commit.",
    "pipeline": "The caller's and the judges' models.",
    "out": "The store of runs.",
    "seed": "Seeds the noise and the caller's words.",
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("voiceplay")
    for name, meaning in _FLAGS.items():
        group.addoption(f"--voiceplay-{name.replace('_', '-')}", help=meaning)
    group.addoption("--voiceplay-text", action="store_true", help="Place calls in text, with no audio.")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "voiceplay: a scenario file, which places a call")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    """A call can cost money, so a bare `pytest` takes only the scenarios that are named as tests."""
    if file_path.suffix.lower() not in _SUFFIXES or file_path.name.startswith(".") or ".schema." in file_path.name:
        return None
    config, places = parent.config, (file_path, *file_path.parents)
    roots = (config.rootpath, config.invocation_params.dir)
    asked = any(parent.session.isinitpath(place) for place in places if place not in roots)
    if not (asked or file_path.name.startswith("test_")) or any((up / "run.json").exists() for up in places[1:3]):
        return None
    # Without its zero bytes, UTF-16 reads as ASCII does.
    content = file_path.read_bytes().replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
    return ScenarioFile.from_parent(parent, path=file_path) if _SCENARIO_KEY.search(content) else None


class Voiceplay:
    """Places calls with the `--voiceplay-*` flags as their defaults."""

    def __init__(self, config: pytest.Config) -> None:
        self._flags: Any = {name: config.getoption(f"voiceplay_{name}") for name in (*_FLAGS, "text")}

    def call(self, scenario: "Place | Mapping[str, Any]", **options: "Unpack[CallOptions]") -> "CallResult":
        from voiceplay.api import call

        return call(scenario, **(self._flags | options))

    async def acall(self, scenario: "Place | Mapping[str, Any]", **options: "Unpack[CallOptions]") -> "CallResult":
        from voiceplay.api import acall

        return await acall(scenario, **(self._flags | options))

    @staticmethod
    def assert_passed(result: "CallResult") -> None:
        """Fail the test, with the evidence, unless the verdict is `pass`."""
        from voiceplay.report.terminal import failure_text

        if result.verdict != "pass":
            pytest.fail(failure_text(result), pytrace=False)


@pytest.fixture(name="voiceplay")
def _voiceplay(request: pytest.FixtureRequest) -> Voiceplay:
    return Voiceplay(request.config)


class ScenarioFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        from voiceplay.spec.settings import Overrides, load_plan

        try:
            scenario = load_plan(self.path, Overrides()).scenario
        except InputError as error:
            raise self.CollectError(str(error)) from None
        item = ScenarioItem.from_parent(self, name=self.path.stem)
        item.add_marker("voiceplay")
        item.extra_keyword_matches.update([scenario.name, *scenario.tags])
        if not scenario.enabled:
            item.add_marker(pytest.mark.skip(reason="enabled: false"))
        yield item


class ScenarioItem(pytest.Item):
    def runtest(self) -> None:
        caller = Voiceplay(self.config)
        try:
            result = caller.call(self.path)
        except VoiceplayError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        caller.assert_passed(result)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"scenario {self.name}"
