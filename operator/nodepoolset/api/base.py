"""What every model of the API is built from."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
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
from pydantic_core import CoreSchema, PydanticCustomError, core_schema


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
    """A constraint stated for both of its judges: the API server (`cel`) and Python (`holds`).

    A rule about a change has no `holds`: only the API server knows the earlier value.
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


def describe(error: ValidationError, root: str = "") -> list[str]:
    """One line per mistake, naming the field. Values are left out: they may be secret."""
    unknown = "is not a known field; remove it or mend its spelling"
    return [
        f"{field_path(root, item['loc'])}: "
        + (unknown if item["type"] == "extra_forbidden" else item["msg"])
        for item in error.errors()
    ]
