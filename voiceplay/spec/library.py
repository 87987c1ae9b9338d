"""Finds things by bare name: in the user's folders first, then among the built-in ones."""

from dataclasses import dataclass
from pathlib import Path

from voiceplay.spec.document import SUFFIXES, Text
from voiceplay.spec.model import MisplacedError, canonical, suggest

_PACKAGE = Path(__file__).parent.parent
_IN_A_CHECKOUT = (_PACKAGE.parent / "pyproject.toml").is_file() and (_PACKAGE.parent / "pipelines").is_dir()
BUILTIN = _PACKAGE.parent if _IN_A_CHECKOUT else _PACKAGE / "builtin"


@dataclass(frozen=True)
class Library:
    kind: str
    folder: str
    suffixes: tuple[str, ...] = SUFFIXES

    def find(self, name: Text) -> Text:
        """The file that a name or a path stands for."""
        if name.is_file:
            return name
        if name.path.suffix or len(Path(name).parts) > 1:
            raise MisplacedError(f"there is no file {name.path}. Check the path.", name)
        start = name.folder.absolute()
        known: dict[str, Path] = {}
        for root in (start, start.parent, Path.cwd(), BUILTIN):
            for file in sorted((root / self.folder).glob("*")):
                if file.suffix.lower() in self.suffixes:
                    known.setdefault(canonical(file.stem), file)
        if canonical(name) not in known:
            raise MisplacedError(f"there is no {self.kind} named '{name}'. {suggest(name, known)}", name)
        return name.like(str(known[canonical(name)]))


SCENARIOS = Library("scenario", "scenarios")
PERSONAS = Library("persona", "personas")
PIPELINES = Library("pipeline", "pipelines")
RUBRICS = Library("rubric", "rubrics")
TOOLS = Library("tool file", "tools")
NOISE_CLIPS = Library("noise clip", "noise_clips", (".ogg", ".wav", ".flac", ".mp3", ".opus", ".aiff", ".aif"))
