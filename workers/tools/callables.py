"""A user's Python function as something that a model can call."""

import inspect
import json
import typing
from collections.abc import Callable
from typing import Any

from orchestrator.plugin import BadReply, Outcome, as_text, call_off_loop, object_schema

_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


class FunctionTool:
    def __init__(self, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise ValueError(f"{function!r} is not a function.")
        self._function = function
        self.name: str = getattr(function, "__name__", type(function).__name__)
        self.description = inspect.getdoc(function) or ""
        try:
            parameters = inspect.signature(function).parameters.values()
            self._parameters = [parameter for parameter in parameters if parameter.kind not in _VARIADIC]
            self._hints: dict[str, Any] = {}
            if inspect.isroutine(function):
                self._hints = typing.get_type_hints(function, include_extras=True)
            self._model: Any = None
            self.schema: dict[str, Any] = object_schema()
            if self._parameters and not self.takes_text:
                self._model = self._arguments_model()
                self.schema = self._model.model_json_schema()
        except Exception as error:
            cause = str(error).partition(". ")[0]
            raise ValueError(
                f"A model cannot fill the arguments of {self.name}: {cause}. Use JSON-like types."
            ) from None
        if self.takes_text:
            self.schema = object_schema(**{self._parameters[0].name: {"type": "string"}})

    @property
    def takes_text(self) -> bool:
        return len(self._parameters) == 1 and self._hints.get(self._parameters[0].name, str) is str

    def typed(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """JSON values as the function's own types. Raises BadReply."""
        if self._model is None:
            return arguments
        from pydantic import ValidationError

        try:
            checked = self._model.model_validate(arguments)
        except ValidationError as error:
            first = error.errors()[0]
            raise BadReply(f"In {'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
        return {p.name: getattr(checked, f"field_{index}") for index, p in enumerate(self._parameters)}

    async def call(self, arguments: dict[str, Any]) -> Outcome:
        try:
            named = dict(self.typed(arguments))
        except BadReply as error:
            return Outcome(error=str(error))
        positional = [named.pop(p.name) for p in self._parameters if p.kind is p.POSITIONAL_ONLY]
        try:
            value = await call_off_loop(self._function, *positional, **named)
        except (Exception, SystemExit) as error:
            # Nothing tells how far it got before it raised.
            return Outcome(error=f"{type(error).__name__}: {error}", failure="uncertain")
        if value is None:
            return Outcome("")
        if isinstance(value, list | tuple):
            return Outcome(as_text(value), items=tuple(map(as_text, value)))
        return Outcome(as_text(value))

    def _arguments_model(self) -> Any:
        from pydantic import ConfigDict, Field, create_model

        # Aliases, because a parameter may be called `json` or `_x`, which pydantic keeps for itself.
        fields: dict[str, Any] = {}
        for index, parameter in enumerate(self._parameters):
            hint = self._hints.get(parameter.name, Any)
            default = ... if parameter.default is parameter.empty else parameter.default
            fields[f"field_{index}"] = (hint, Field(default, alias=parameter.name))
        return create_model(self.name, __config__=ConfigDict(extra="forbid"), **fields)


def describe_call(name: str, arguments: dict[str, Any]) -> str:
    """Both what the user approves and what a rerun reads back."""
    return f"{name} {json.dumps(arguments, ensure_ascii=False)}"


def read_call(text: str) -> tuple[str, dict[str, Any]]:
    name, _, arguments = text.partition(" {")
    return name, json.loads("{" + arguments)
