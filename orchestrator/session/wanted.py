"""The shape that a program wants an answer in: a JSON Schema, or a pydantic class."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from orchestrator.core.output_schema import schema_mistake
from orchestrator.core.plan import Schema
from orchestrator.core.result import Result
from orchestrator.core.typed_results import as_json
from orchestrator.errors import BadReply, UsageError

Output = Mapping[str, Any] | type


@dataclass(frozen=True, slots=True)
class Wanted:
    schema: Schema | None = None
    model: Any = None  # the pydantic class

    def built(self, data: Any) -> Any:
        """Raises BadReply, also about what only the class's own validators know."""
        if self.model is None:
            return data
        from pydantic import ValidationError
        from pydantic_core import to_json

        try:
            return self.model.model_validate_json(to_json(data))
        except ValidationError as error:
            first = error.errors()[0]
            raise BadReply(f"In {'.'.join(map(str, first['loc'])) or 'the reply'}: {first['msg']}.") from None

    def given_to(self, result: Result) -> Result:
        return result if result.data is None else replace(result, data=self.built(result.data))


def wanted_by(output: Output | None) -> Wanted:
    """Raises UsageError."""
    if output is None:
        return Wanted()
    from pydantic import BaseModel

    model = output if isinstance(output, type) and issubclass(output, BaseModel) else None
    if model is None and not isinstance(output, Mapping):
        raise UsageError(f"`output` is {output!r}. Give a JSON Schema, or a subclass of pydantic's BaseModel.")
    try:
        schema = as_json(model.model_json_schema() if model else output)
    except (BadReply, TypeError, RuntimeError) as error:
        raise UsageError(f"`output` cannot be used. {error}") from None
    mistake = schema_mistake(schema)
    if mistake:
        raise UsageError(f"`output` cannot be used. {mistake.message}")
    return Wanted(schema, model)
