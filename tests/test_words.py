"""Words are compared by how they sound, not by how they are written."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voiceplay.analysis.words import WordErrors, contains, normalize, word_errors

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)
DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
plain = st.lists(st.sampled_from(["refund", "order", "please", "my", "late", "card"]), max_size=8)
NUMERIC = "one oh and a point double hundred million half minus dollars cents percent first 0 07 1.5 . $ $3 % 1st - , ٣"
awkward = st.text() | st.lists(st.sampled_from(NUMERIC.split()), max_size=7).map(" ".join)


@pytest.mark.parametrize(
    ("said", "heard"),
    [
        ("fifty", "50"),
        ("Four seven one two nine.", "47,129"),
        ("five eight two zero three", "5-8-2-0-3"),
        ("five, eight, two", "5, 8, 2."),
        ("oh two one three four", "02134"),
        ("a hundred", "100"),
        ("forty dollars and ten cents", "$40.10"),
        ("ten thirty a.m.", "10:30 AM"),
        ("ten o'clock", "10:00"),
        ("fifty percent", "50%"),
        ("the twenty-first", "The 21st"),
        ("Um, I won\u2019t. OK?", "i will not okay"),
        ("my order (the late one)", "my order, the late one"),
    ],
)
def test_spellings_of_the_same_speech_are_equal(said, heard):
    assert normalize(said) == normalize(heard)


@pytest.mark.parametrize(("said", "heard"), [("fifty", "fifteen"), ("50", "15"), ("02134", "2134"), ("can", "can't")])
def test_different_speech_is_an_error(said, heard):
    assert word_errors(said, heard).rate > 0


def test_empty_texts_have_a_defined_rate():
    assert [word_errors(*pair).rate for pair in [("", ""), ("my order", ""), ("", "my order")]] == [0, 1, 2]


def test_each_kind_of_error_is_counted():
    assert word_errors("please refund my late order", "refund the late order now") == WordErrors(5, 1, 1, 1)


@pytest.mark.parametrize(
    ("language", "text", "words"),
    [
        ("de", "Grüße, Herr Mu\u0308ller!", ["grüsse", "herr", "müller"]),
        ("hi", "नमस्ते दुनिया।", ["नमस्ते", "दुनिया"]),
        ("zh", "你好。", ["你", "好"]),
    ],
)
def test_other_languages_keep_their_words_whole(language, text, words):
    assert normalize(text, language) == words


@pytest.mark.parametrize(
    ("text", "phrase", "found"),
    [
        ("It is under WARRANTY.", "warranty", True),
        ("It was refunded.", "refund", False),
        ("Order four, seven, one.", "471", True),
        ("That is 47129. One moment.", "47129", True),
        ("Oh, 47129!", "47129", True),
        ("That is 47129.", "471", False),
        ("Within thirty days", "30 days", True),
        ("Within 130 days", "30 days", False),
    ],
)
def test_a_phrase_is_found_as_whole_words(text, phrase, found):
    assert contains(text, phrase) == found


@seeded
@given(awkward, st.sampled_from(["en", "de"]))
def test_any_text_equals_and_contains_itself(text, language):
    assert word_errors(text, text, language).rate == 0
    assert contains(text, text, language)


@seeded
@given(st.text("0123456789", min_size=1, max_size=40))
def test_digits_read_aloud_equal_the_number(digits):
    assert normalize(" ".join(DIGITS[int(digit)] for digit in digits)) == normalize(digits) == [digits]


@seeded
@given(plain, st.sampled_from([" ", ", ", "! ", "\n", " - "]))
def test_case_and_punctuation_do_not_count(words, between):
    assert normalize(between.join(words).upper()) == words


@seeded
@given(plain, plain)
def test_errors_account_for_every_word(said, heard):
    errors = word_errors(" ".join(said), " ".join(heard))
    assert errors.words == len(said) == len(heard) + errors.deletions - errors.insertions
    assert (errors.rate == 0) == (said == heard)
