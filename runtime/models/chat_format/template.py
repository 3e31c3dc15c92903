"""Runs a model's Jinja chat template in a sandbox."""

import json
import time
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NoReturn

from jinja2 import TemplateError, nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedEnvironment

_MOST_SECONDS = 10  # Of processor time, for one prompt.

Turn = dict[str, Any]  # A message as templates expect it.


class UnusableTemplateError(Exception):
    pass


class _GenerationBlock(Extension):
    """{% generation %} marks the assistant's text for training, and changes no output."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> list[nodes.Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)


class _Sandbox(SandboxedEnvironment):
    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        """A runaway loop or macro passes through here, and would hold up the engine for good."""
        if time.thread_time() > context["_deadline"]:
            raise TemplateError("it takes too long")
        return super().call(context, function, *args, **kwargs)


def _raise_exception(message: str) -> NoReturn:
    raise TemplateError(message)


def _to_json(value: Any, ensure_ascii: bool = False, **options: Any) -> str:
    """Jinja's own filter sorts keys and escapes HTML, which no model was trained on."""
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)


_SANDBOX = _Sandbox(
    trim_blocks=True, lstrip_blocks=True, extensions=[loopcontrols, _GenerationBlock]
)
_SANDBOX.filters["tojson"] = _to_json
_SANDBOX.globals["raise_exception"] = _raise_exception
_SANDBOX.globals["strftime_now"] = lambda pattern: datetime.now().strftime(pattern)


class Template:
    def __init__(self, source: str, bos: str, eos: str) -> None:
        self.source = source
        self._tokens = {"bos_token": bos, "eos_token": eos}
        try:
            self._compiled = _SANDBOX.from_string(source)
        except (TemplateError, SyntaxError, RecursionError) as error:
            raise UnusableTemplateError(str(error)) from error

    def render(
        self,
        turns: Sequence[Turn],
        tools: Sequence[dict[str, Any]] = (),
        *,
        thinking: bool = False,
        reply: bool = True,
    ) -> str:
        try:
            return self._compiled.render(
                messages=list(turns),
                add_generation_prompt=reply,
                enable_thinking=thinking,
                thinking=thinking,
                date_string=f"{datetime.now():%d %b %Y}",  # Llama 3.1 would say July 2024.
                # Otherwise Llama 3 is told to answer every message with a call.
                tools_in_user_message=False,
                **({"tools": list(tools)} if tools else {}),
                _deadline=time.thread_time() + _MOST_SECONDS,
                **self._tokens,
            )
        except Exception as error:  # A template is a program, and can fail in any way.
            raise UnusableTemplateError(str(error) or type(error).__name__) from error
