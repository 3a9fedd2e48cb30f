"""The base classes and helpers of the API's models."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from pydantic import (
    BaseModel,
    ConfigDict,
    GetCoreSchemaHandler,
    GetJsonSchemaHandler,
    ValidationError,
)
from pydantic.alias_generators import to_camel
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema, ErrorDetails, PydanticCustomError, core_schema


class Model(BaseModel):
    """Frozen, snake_case in Python and camelCase on the wire. Docstrings become descriptions."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        use_attribute_docstrings=True,
        frozen=True,
    )

    def to_wire(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


class Input(Model):
    """A model that users write, where an unknown field is a mistake."""

    model_config = ConfigDict(extra="forbid")


@dataclass(frozen=True)
class Rule:
    """A constraint, written both for the API server (`cel`) and for Python (`holds`).

    It has no `holds` if only the API server knows the old value, or if Python checks it elsewhere.
    """

    message: str
    cel: str
    holds: Callable[[Any], object] | None = None

    def __get_pydantic_core_schema__(
        self, source: Any, handler: GetCoreSchemaHandler
    ) -> CoreSchema:
        return core_schema.no_info_after_validator_function(self._check, handler(source))

    def __get_pydantic_json_schema__(
        self, schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> JsonSchemaValue:
        result = handler(schema)
        rules = [*result.get("x-kubernetes-validations", []), cel(self.cel, self.message)]
        return {**result, "x-kubernetes-validations": rules}

    def _check(self, value: object) -> object:
        if self.holds and not self.holds(value):
            raise PydanticCustomError("rule", "{message}", {"message": self.message})
        return value


def cel(rule: str, message: str) -> dict[str, Any]:
    return {"rule": rule, "message": message}


def field_path(root: str, steps: Iterable[int | str]) -> str:
    path = root + "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
    return path.removeprefix(".")


def did_you_mean(given: str, known: Iterable[str]) -> str | None:
    by_lower_case = {each.lower(): each for each in known}
    close = get_close_matches(given.lower(), by_lower_case, n=1)
    return f"did you mean {by_lower_case[close[0]]}?" if close else None


_MAX_DESCRIBED = 20


def describe(
    error: ValidationError, root: str = "", model: type[BaseModel] | None = None
) -> list[str]:
    """One line per mistake, naming the field. Values are left out: they may be secret."""
    shown, more = error.errors()[:_MAX_DESCRIBED], error.error_count() - _MAX_DESCRIBED
    lines = [f"{field_path(root, item['loc'])}: {_words_for(item, model)}" for item in shown]
    return [*lines, f"and {more} more mistakes"] if more > 0 else lines


def _words_for(item: ErrorDetails, model: type[BaseModel] | None) -> str:
    given = item["input"]
    match item["type"]:
        case "extra_forbidden":
            known = _fields_at(model, item["loc"][:-1]) if model else ()
            return (
                f"is not a known field; {did_you_mean(str(item['loc'][-1]), known) or 'remove it'}"
            )
        case "int_type" | "bool_type" if isinstance(given, str):
            return f"{item['msg']}; write it without quotes"
        case "string_type" if isinstance(given, int | float):
            return f"{item['msg']}; put it in quotes"
        case _:
            return item["msg"]


def _fields_at(model: type[BaseModel], steps: Iterable[int | str]) -> list[str]:
    whole = model.model_json_schema()

    def inner(schema: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in schema:
            return inner(whole["$defs"][schema["$ref"].rpartition("/")[2]])
        return inner(schema["anyOf"][0]) if "anyOf" in schema else schema

    schema = whole
    for step in steps:
        schema = inner(schema.get("items") or schema.get("properties", {}).get(step, {}))
    return list(schema.get("properties", ()))
