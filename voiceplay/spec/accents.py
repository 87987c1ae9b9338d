"""The accents and languages that Piper's voices can give, and how."""
# ruff: noqa: RUF001

from dataclasses import dataclass

Rule = tuple[str, str]
"""A pattern in one word's phonemes, as espeak writes them, and what is said in its place."""


@dataclass(frozen=True)
class Prosody:
    """Changes to the tune and colour of speech. Each is 0 for no change."""

    pitch_st: float = 0
    range_change: float = 0
    """-1 flattens the tune, and 1 doubles its swings."""
    tempo_change: float = 0
    tremor_st: float = 0
    treble_db: float = 0

    def plus(self, other: "Prosody", weight: float = 1) -> "Prosody":
        return Prosody(**{name: own + weight * getattr(other, name) for name, own in vars(self).items()})


@dataclass(frozen=True)
class Rules:
    sounds: tuple[Rule, ...]
    prosody: Prosody
    rhotic: bool = False
    """Whether an r after a vowel is spoken."""


# A voice can say only the sounds that it was trained on, so each rule gives the nearest English one.
_V = "aeiouæɐɑɒɔəɚɛɜɪʊʌᵻ"
_ALONE = f"(?<![{_V}])"
_TRAP = f"[aæ](?![{_V}])"
_GOAT: Rule = ("[əo]ʊ", "ɔː")
_FACE: Rule = ("eɪ", "eː")
_KIT: Rule = (f"{_ALONE}[ɪᵻ]", "i")
_FOOT: Rule = (f"{_ALONE}ʊ", "u")
_FULL_VOWELS: Rule = (f"{_ALONE}[əɐ](?![ʊl])", "ɛ")
_EVEN_STRESS: Rule = (f"(?<![{_V}ˈˌː])(?=[{_V}])", "ˌ")
_DEVOICED: tuple[Rule, ...] = (("z$", "s"), ("d$", "t"), ("v$", "f"), ("ɡ$", "k"), ("b$", "p"), ("dʒ$", "tʃ"))

SIMULATED = {
    "arabic": Rules(
        (("p", "b"), ("v", "f"), ("ŋ$", "ŋɡ"), ("ɛ", "ɪ"), _GOAT, ("^s(?=[ptkb])", "ɪs"), ("ð", "z"), _FACE),
        Prosody(range_change=-0.15, tempo_change=-0.06),
        rhotic=True,
    ),
    "french": Rules(
        (("^h", ""), ("θ", "s"), ("ð", "z"), _KIT, _FOOT, ("tʃ", "ʃ"), ("dʒ", "ʒ"), _GOAT,
         (f"ˈ(.*[^{_V}ˈˌ])ˌ?([{_V}]+[^{_V}]*)$", r"\1ˈ\2")),
        Prosody(range_change=-0.25),
    ),
    "german": Rules(
        (("w", "v"), ("θ", "s"), ("ð", "z"), (_TRAP, "ɛ"), *_DEVOICED, ("^s(?=[pt])", "ʃ"), ("dʒ", "tʃ"), _GOAT),
        Prosody(range_change=-0.35, tempo_change=-0.04),
    ),
    "indian": Rules(
        (("θ", "t"), ("ð", "d"), ("w", "v"), _GOAT, _FACE, ("ʒ", "z"), ("ɒ", "ɑː"), ("ɜː", "ʌ"), _EVEN_STRESS,
         ("^p(?=ˈ)", "b"), ("^t(?=ˈ)", "d")),
        Prosody(pitch_st=1, range_change=0.35, tempo_change=0.08),
        rhotic=True,
    ),
    "italian": Rules(
        (("^h", ""), ("θ", "t"), ("ð", "d"), _KIT, _FOOT, _GOAT, ("ʌ", "a"), ("(?<=[ptkbdɡfv])$", "ə"),
         ("^s(?=[mnl])", "z")),
        Prosody(range_change=0.5),
        rhotic=True,
    ),
    "japanese": Rules(
        ((f"l(?=[ˈˌ{_V}])", "ɹ"), ("θ", "s"), ("ð", "z"), ("v", "b"), ("s(?=ˈ?[iɪ])", "ʃ"), ("ɜː", "ɑː"),
         ("(?<=[td])$", "ɔ"), ("(?<=[pkbɡfl])$", "ʊ"), ("(?<=[pkbɡf])(?=[ɹl])", "ʊ"), _EVEN_STRESS),
        Prosody(range_change=-0.4, tempo_change=-0.12),
    ),
    "mandarin": Rules(
        (("θ", "s"), ("ð", "z"), ("v(?!$)", "w"), _KIT, _FOOT, ("ə?l$", "əʊ"), ("(?<=[nskfl])[td]$", ""),
         ("(?<=[kɡdb])$", "ə"), ("z$", "s"), ("v$", "f"), ("(?<=[iɪʌɒ])n$", "ŋ"), ("ʌ", "ɑː"), _EVEN_STRESS),
        Prosody(range_change=0.2, tempo_change=-0.2),
    ),
    "russian": Rules(
        (("w", "v"), ("θ", "s"), ("ð", "z"), _KIT, (_TRAP, "ɛ"), *_DEVOICED, ("ŋ$", "nk"), ("ɜː", "ɔː"), _GOAT),
        Prosody(pitch_st=-1, range_change=-0.4, tempo_change=-0.08),
        rhotic=True,
    ),
    "scottish": Rules(
        (_GOAT, _FACE, ("aʊ", "uː"), (f"{_ALONE}ʊ", "uː"), (f"{_ALONE}ɪ(?![ŋəɹ])", "ɛ"), ("ɜː", "ʌ"), ("ɑː", "a"),
         ("ɪŋ$", "ɪn"), ("i$", "e"), (f"(?<=[{_V}ː])t(?=$|[əie])", "ʔ")),
        Prosody(range_change=0.25, tempo_change=0.08),
        rhotic=True,
    ),
    "spanish": Rules(
        (("^s(?=[ptkmnl])", "ɛs"), ("v", "b"), ("z", "s"), ("θ", "t"), ("ð", "d"), _KIT, _FOOT, ("^j", "dʒ"),
         ("(?<!t)ʃ", "tʃ"), ("ʌ", "a"), _GOAT, _FULL_VOWELS, ("(?<=[nsk])[td]$", "")),
        Prosody(range_change=-0.2, tempo_change=0.06),
        rhotic=True,
    ),
}  # fmt: skip

MUMBLING = Rules(
    (("(?<=.)[tdk]$", ""), ("^[hð](?=.)", ""), ("ɪŋ$", "ən"), ("ː", ""), ("ˈ", "ˌ"), (f"(?<=[{_V}n])t(?=[{_V}])", "d")),
    Prosody(range_change=-0.5, tempo_change=0.12, treble_db=-24),
)

EMOTIONS = {
    "neutral": Prosody(),
    "angry": Prosody(pitch_st=2, range_change=0.5, tempo_change=0.1, treble_db=7),
    "anxious": Prosody(pitch_st=3, range_change=-0.2, tempo_change=0.12, tremor_st=0.7),
    "happy": Prosody(pitch_st=3, range_change=0.7, tempo_change=0.04, treble_db=2),
    "sad": Prosody(pitch_st=-1.5, range_change=-0.5, tempo_change=-0.16, treble_db=-6),
    "tired": Prosody(pitch_st=-2.5, range_change=-0.7, tempo_change=-0.22, treble_db=-3),
}

_LEARNERS = {"arabic": "ABA", "indian": "ASI", "korean": "HKK", "mandarin": "BWC", "spanish": "EBVS"}
_LEARNERS |= {"vietnamese": "HQTV"}
_NATIVES = {"australian": "p326", "canadian": "p317", "indian": "p376", "irish": "p245", "northern_irish": "p238"}
_NATIVES |= {"scottish": "p234", "south_african": "p314", "welsh": "p253"}
SPEAKERS = {
    "en_US-john-medium": {"american": ""},
    "en_US-ljspeech-medium": {"american": ""},
    "en_GB-cori-high": {"british": ""},
    "en_US-l2arctic-medium": _LEARNERS,
    "en_GB-vctk-medium": _NATIVES,
}
"""The accents of the people that each voice was trained on, and the speaker's name where there are many."""

ACCENTS = set(SIMULATED).union(*SPEAKERS.values())

LANGUAGE_VOICES = {
    "ar": "ar_JO-kareem-medium",
    "cs": "cs_CZ-jirka-medium",
    "da": "da_DK-talesyntese-medium",
    "de": "de_DE-thorsten-medium",
    "es": "es_ES-davefx-medium",
    "fi": "fi_FI-harri-medium",
    "fr": "fr_FR-siwis-medium",
    "hi": "hi_IN-pratham-medium",
    "it": "it_IT-paola-medium",
    "nl": "nl_BE-nathalie-medium",
    "pl": "pl_PL-darkman-medium",
    "pt": "pt_BR-faber-medium",
    "ru": "ru_RU-irina-medium",
    "sv": "sv_SE-nst-medium",
    "tr": "tr_TR-dfki-medium",
    "vi": "vi_VN-vais1000-medium",
    "zh": "zh_CN-huayan-medium",
}
