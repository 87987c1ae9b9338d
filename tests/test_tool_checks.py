"""Checks on the agent's tool calls."""

import pytest

from voiceplay.analysis.results import Tool
from voiceplay.scoring.tools import called, in_order, matches, not_called
from voiceplay.spec.expectations import ToolCalled, ToolUse


def tools(*calls):
    return [Tool(id=str(n), name=name, arguments=args, at_ms=n, status="done") for n, (name, args) in enumerate(calls)]


@pytest.mark.parametrize(
    ("wanted", "actual", "same"),
    [
        ("5", 5, True),
        ("5", "5", True),
        ("5.50", 5.5, True),
        ("02134", 2134, False),
        ("true", True, True),
        ("true", 1, False),
        ("1", True, False),
        (None, None, True),
        ("None", None, False),
        ({"a": {"b": "1"}}, {"a": {"b": 1, "c": 2}, "d": 3}, True),
        ({"a": None}, {}, False),
        (["1", "2"], [1, 2], True),
        (["1"], [1, 2], False),
    ],
)
def test_arguments_match_as_a_subset_whatever_their_type(wanted, actual, same):
    assert matches(wanted, actual) == same


@pytest.mark.parametrize(
    ("wanted", "arguments", "status", "reason"),
    [
        ({}, [], "fail", "called no tools"),
        ({}, [None], "pass", "1 time"),
        ({"min_calls": 2}, [{}], "fail", "2 are needed"),
        ({"max_calls": 1}, [{}, {}], "fail", "at most 1"),
        ({"args": {"id": "1"}}, [{"id": 2}], "fail", 'only with {"id": 2}'),
        ({"args": {"id": "1"}}, [{"id": 2}, {"id": 1}], "pass", "1 time"),
        ({"args": {"id": "1"}}, [None], "unmeasured", "did not report"),
        ({"args": {"id": "1"}}, [None, {"id": 1}], "pass", "1 time"),
        ({"args": {"id": "1"}, "max_calls": 1}, [None, {"id": 1}], "unmeasured", "did not report"),
    ],
)
def test_calls_are_counted_when_their_arguments_match(wanted, arguments, status, reason):
    outcome = called(ToolCalled(name="refund", **wanted), tools(*(("refund", each) for each in arguments)))
    assert outcome[0] == status
    assert reason in outcome[1]


@pytest.mark.parametrize(("arguments", "status"), [({"id": 1}, "fail"), ({"id": 2}, "pass"), (None, "unmeasured")])
def test_a_forbidden_call_cannot_hide_behind_unreported_arguments(arguments, status):
    assert not_called(ToolUse(name="refund", args={"id": "1"}), tools(("refund", arguments)))[0] == status


@pytest.mark.parametrize(("order", "status"), [("ac", "pass"), ("aba", "pass"), ("cb", "fail"), ("bb", "fail")])
def test_an_order_is_a_subsequence(order, status):
    assert in_order(order, tools(*((name, None) for name in "abac")))[0] == status
