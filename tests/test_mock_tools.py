"""Mock tools: their files, their answers, and how their calls are counted."""

import json
import textwrap
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voiceplay.analysis.agent_text import tools_used
from voiceplay.errors import InputError
from voiceplay.mocks.toolbox import Toolbox
from voiceplay.record.events import ToolCall
from voiceplay.spec.document import read_document
from voiceplay.spec.scenario import Scenario
from voiceplay.spec.settings import Overrides, load_plan, revise
from voiceplay.spec.templates import rendered
from voiceplay.spec.tools import check_tool_file, is_tool_file

SHOP = """
tools:
  - name: lookup_order
    parameters: {type: object, properties: {id: {type: string, maxLength: 5}}, required: [id]}
    cases:
      - when: {id: 02134}
        result: {zip: 02134, total: 19.5, count: 2, paid: true, code: "7", note: null, open: no}
      - when: {id: 500, customer: {vip: true}}
        error: "Order {{ id }} is locked."
        status: 423
    result: {id: "{{ id }}", text: "No order {{ id }}."}
  - {name: refund, result: shared}
"""


@pytest.fixture
def load(tmp_path):
    (tmp_path / "tools").mkdir()
    (tmp_path / "tools" / "shop.yaml").write_text(SHOP)

    def scenario(tools):
        (tmp_path / "s.yaml").write_text("goal: Any\ntools:\n" + textwrap.indent(tools, "  "))
        return load_plan(tmp_path / "s.yaml", Overrides()).scenario

    return scenario


def recording(scenario):
    toolbox, events = Toolbox(scenario.tools), []
    toolbox.record_to(events.append, lambda: len(events))
    return toolbox, events


async def test_results_branch_on_the_arguments_and_keep_their_types_through_a_record(load, tmp_path):
    loaded = load("- shop\n- {name: refund, result: false}")
    (tmp_path / "tools" / "shop.yaml").unlink()
    stored = Scenario.model_validate_json(loaded.public().model_dump_json(exclude_none=True))

    for scenario in (loaded, stored, revise(stored, Overrides(assignments=["limits.turns=3"]))):
        call = Toolbox(scenario.tools).call
        assert json.dumps(await call("lookup_order", {"id": "02134", "more": 1})) == (
            '{"zip": "02134", "total": 19.5, "count": 2, "paid": true, "code": "7", "note": null, "open": "no"}'
        )
        assert await call("lookup_order", '{"id": 2134}') == {"id": 2134, "text": "No order 2134."}
        assert await call("lookup_order", {"id": 500, "customer": {"vip": True, "age": 3}}) == {
            "error": "Order 500 is locked."
        }
        assert await call("refund", "") is False
        schema = Toolbox(scenario.tools).schemas()[0]["function"]
        assert (schema["name"], schema["parameters"]["properties"]["id"]["maxLength"]) == ("lookup_order", 5)


@pytest.mark.parametrize(
    ("tools", "line", "message"),
    [
        ("- shop\n- name: a\n  result:\n    deep: ['{{ id ']", 6, "template is not valid"),
        ("- name: a\n  error: '{{ id | nothing }}'", 4, "No filter named 'nothing'"),
        ("- shop\n- name: a\n  resul: 1", 5, "Did you mean 'result'"),
        ("- name: a\n  cases: [{when: {id: 1}, result: 1}]", 3, "for the calls that no case matches"),
        ("- {name: a, result: 1, error: b}", 3, "exactly one of"),
        ("- {name: a, result: 1, status: 404}", 3, "`status` is the HTTP status"),
        ("- {name: a b, result: 1}", 3, "a tool's name"),
        ("- {name: a, result: 1}\n- {name: a, result: 2}", 4, "two tools are named 'a'"),
        ("- {name: a, result: 1, parameters: {id: string}}", 3, "expected a JSON schema"),
        ("- {name: a, forward: 'localhost/?key=hunter22'}", 3, "expected an http"),
        ("- {name: a, result: 1}\n- shopp", 4, "Did you mean 'shop'"),
    ],
)
def test_a_mistake_is_named_with_its_line(load, tools, line, message):
    with pytest.raises(InputError, match=rf"s\.yaml:{line}: .*{message}") as caught:
        load(tools)
    assert "hunter22" not in str(caught.value)


def test_tool_files_are_checked_and_may_not_disagree(load, tmp_path):
    other = tmp_path / "other.json"
    other.write_text('{"Tools": [{"name": "refund", "result": 1}]}')
    assert is_tool_file(read_document(other))
    assert not is_tool_file({"goal": "Any", "tools": []})
    assert len(load("- shop\n- tools/shop.yaml").tools) == 2
    assert load("- {name: refund, result: 2}\n- shop\n- other.json").tools[1].result == 2
    with pytest.raises(InputError, match=r"s\.yaml:4: .*two tool files define 'refund'"):
        load("- shop\n- other.json")

    other.write_text('{"tools": [\n{"name": "refund",\n"result": "{% if %}"}]}')
    for read in (lambda: check_tool_file(other), lambda: load("- other.json")):
        with pytest.raises(InputError, match=r"other\.json:3: .*template"):
            read()


def test_a_handlers_secrets_are_listed_and_not_stored(load, monkeypatch):
    scenario = load(
        "- name: a\n  forward:\n    url: http://me:password1@localhost/a?key=querykey1\n"
        "    headers: {Authorization: 'Bearer ${SHOP_KEY}', X-Key: literal12}"
    )
    with pytest.raises(InputError, match=r"the tool a use \$\{SHOP_KEY\}, which is not set"):
        Toolbox(scenario.tools)

    monkeypatch.setenv("SHOP_KEY", "variable1")
    secrets = {"password1", "querykey1", "variable1", "literal12"}
    assert scenario.tools[0].secrets() == secrets
    assert not any(secret in scenario.public().model_dump_json() for secret in secrets)


@pytest.mark.parametrize(
    ("template", "result"),
    [
        ("{{ amount * 2 }}", 5.0),
        ("{{ id }}", "007"),
        ("{{ id }}{{ id }}", "007007"),
        ("{{ args.items | map(attribute='sku') }}", ["a"]),
        ("{{ args['post-code'] | default('none') }}", "none"),
        ("{% if amount > 2 %}big{% else %}small{% endif %} {#1}", "big {#1}"),
    ],
)
def test_templates(template, result):
    assert rendered([template], {"amount": 2.5, "id": "007", "items": [{"sku": "a"}]}) == [result]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.sampled_from(["{{", "}}", "{%", "%}", "7*7", "id", " ", "<b>", '"', "\n", "${HOME}"])).map("".join))
def test_arguments_are_never_templates(text):
    assert rendered({"a": "{{ id }}", "b": "<{{ id }}>"}, {"id": text}) == {"a": text, "b": f"<{text}>"}


@pytest.mark.parametrize("template", ["{{ typo }}", "a {{ typo }}", "{{ id.__class__ }}", "{{ id * 9 }}", "{{ 1/0 }}"])
async def test_a_template_that_fails_is_the_testers_fault(load, template):
    toolbox, events = recording(load(f"- {{name: a, result: '{template}'}}"))

    assert await toolbox.call("a", {"id": "1"}) == {"error": "The tool is unavailable."}
    assert [event.status for event in events] == ["running", "error"]
    assert "A template of the tool a failed" in events[1].tester_fault


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("lookup", {}, "no tool named 'lookup'"),
        ("lookup_order", {"order": 1}, "Missing arguments: id"),
        ("lookup_order", '{"id": ', "JSON object"),
        ("lookup_order", '{"id": NaN}', "JSON object"),
        ("lookup_order", '{"id": ' + "[" * 300 + "]" * 300 + "}", "JSON object"),
    ],
    ids=["unknown", "missing", "cut", "nan", "deep"],
)
async def test_an_agents_bad_call_is_recorded_as_its_own(load, name, arguments, message):
    toolbox, events = recording(load("- shop"))

    assert message in (await toolbox.call(name, arguments))["error"]
    (tool,) = tools_used(events, declared=False)
    assert (tool.name, tool.arguments, tool.status, events[1].tester_fault) == (name, arguments, "error", None)


async def test_tools_are_seen_only_once_one_is_used_and_a_repeated_id_counts_again(load):
    toolbox, events = recording(load("- shop"))
    toolbox.note_fault("It may have been another call's.")
    assert tools_used(events, declared=False) is None

    for _ in range(2):
        await toolbox.call("refund", {}, "call_0")
    assert [tool.result for tool in tools_used(events, declared=False)] == ["shared", "shared"]


@pytest.mark.parametrize(
    ("served", "reported", "counted"),
    [
        ([{"id": "1"}], [{"id": "1"}], [{"id": "1"}]),
        ([{"id": "1"}] * 2, [{"id": "1"}] * 2, [{"id": "1"}] * 2),
        ([{"id": "1"}] * 2, [{"id": "1"}], [{"id": "1"}] * 2),
        ([{"id": "1"}], [{"id": "1"}] * 2, [{"id": "1"}] * 2),
        ([{"id": "1"}], [None], [{"id": "1"}]),
        ([{"id": 12}], [{"id": "1-2", "why": "late"}], [{"id": 12, "why": "late"}]),
        ([{"id": "1"}], [{"id": "2"}], [{"id": "1"}, {"id": "2"}]),
        ([{"sum": 1.5}], [{"sum": 15}], [{"sum": 1.5}, {"sum": 15}]),
        ([{"id": "1"}, {"id": "2"}], [None, {"id": "1"}], [{"id": "1"}, {"id": "2"}]),
    ],
)
def test_a_call_that_is_both_served_and_reported_counts_once(served, reported, counted):
    events = [
        ToolCall(at_ms=number * 1000 + 10 * (not mock), id=str(number), name="a", arguments=arguments, mock=mock)
        for mock, calls in ((True, served), (False, reported))
        for number, arguments in enumerate(calls)
    ]
    assert [tool.arguments for tool in tools_used(events, declared=False)] == counted


async def test_the_examples_scenario_answers_its_agent():
    plan = load_plan(Path(__file__).parents[1] / "examples" / "livekit_agent" / "lost_parcel.yaml", Overrides())
    result = await Toolbox(plan.scenario.tools).call("lookup_order", {"id": "1234"})
    assert result == {"summary": "Order 1 2 3 4 was lost in the post."}
