"""The templates in a mock tool's results. Arguments are only ever values in them, and are never compiled."""

import functools
import json
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from voiceplay.spec.model import MisplacedError

if TYPE_CHECKING:
    from jinja2 import Environment

_ONE_EXPRESSION = re.compile(r"\{\{(?![-+])((?:(?!\{\{|\}\}).)*)(?<!-)\}\}\n?", re.DOTALL)


def check_templates(value: Any) -> None:
    """Raises `MisplacedError` at the first template that does not compile."""
    _each_template(value, _compiled_or_placed)


def rendered(value: Any, arguments: dict[str, Any]) -> Any:
    """JSON data. Raises whatever a template's expressions raise."""
    names = arguments | {"args": arguments}
    filled = _each_template(value, lambda source: _compiled(source)(names))
    return json.loads(json.dumps(filled, allow_nan=False, default=_as_list))


def _each_template(value: Any, action: Callable[[str], Any]) -> Any:
    if isinstance(value, dict):
        return {key: _each_template(item, action) for key, item in value.items()}
    if isinstance(value, list):
        return [_each_template(item, action) for item in value]
    return action(value) if isinstance(value, str) and ("{{" in value or "{%" in value) else value


def _as_list(value: Any) -> list[Any]:
    """Filters such as `map` give generators. An undefined name raises here, with its own message."""
    return list(value)


def _compiled_or_placed(source: str) -> None:
    from jinja2 import TemplateSyntaxError

    try:
        _compiled(source)
    except (TemplateSyntaxError, RecursionError, SyntaxError) as error:
        cause = error.message or "" if isinstance(error, TemplateSyntaxError) else "it nests too deeply"
        fix = "Write an argument as {{ name }}, and plain braces as {{ '{{' }}."
        raise MisplacedError(f"this template is not valid: {cause.rstrip('.')}. {fix}", source) from None


@functools.cache
def _compiled(source: str) -> Callable[[dict[str, Any]], Any]:
    """A value that is one expression and nothing else keeps that expression's type."""
    if whole := _ONE_EXPRESSION.fullmatch(source):
        return _sandbox().compile_expression(whole[1], undefined_to_none=False)
    return _sandbox().from_string(source).render


@functools.cache
def _sandbox() -> "Environment":
    from jinja2 import StrictUndefined
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    class Sandbox(ImmutableSandboxedEnvironment):
        intercepted_binops = frozenset(("*", "**"))

        def getattr(self, obj: Any, attribute: str) -> Any:
            """`args.items` is the argument of that name, and not the method."""
            return obj[attribute] if isinstance(obj, dict) and attribute in obj else super().getattr(obj, attribute)

        def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
            """Repeating text or raising to a power can hold the interpreter, and with it the call's clock."""
            if not isinstance(left, int | float) or not isinstance(right, int | float):
                raise TypeError(f"{operator} needs two numbers; for text, use `| int` or `| float`")
            return float(left) ** right if operator == "**" else left * right

    sandbox = Sandbox(undefined=StrictUndefined, keep_trailing_newline=True, comment_start_string="{#\0")
    sandbox.globals.clear()
    return sandbox
