"""Turns a pydantic model into a CustomResourceDefinition with a structural schema."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from nodepoolset.api import names

Schema = dict[str, Any]

_RULES = "x-kubernetes-validations"
_UNCHANGED = {
    *("type", "format", "enum", "required", "pattern", "minimum", "maximum"),
    *("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"),
}


class Column(NamedTuple):
    name: str
    path: str
    type: str = "string"


def custom_resource_definition(
    model: type[BaseModel],
    *,
    plural: str,
    scope: Literal["Namespaced", "Cluster"],
    short_names: Sequence[str] = (),
    columns: Sequence[Column] = (),
    rules: Sequence[Schema] = (),
    initial_status: Schema | None = None,
) -> Schema:
    source = model.model_json_schema()
    definitions = source.pop("$defs", {})
    del source["properties"]["metadata"]
    source["required"] = [field for field in source["required"] if field != "metadata"]
    schema = structural(source, definitions)
    if rules:
        schema[_RULES] = list(rules)
    has_status = "status" in schema["properties"]
    if has_status:
        status = structural(source["properties"]["status"], definitions, of_status=True)
        schema["properties"]["status"] = status | (
            {"default": initial_status} if initial_status else {}
        )
    schema["properties"] = {
        "apiVersion": {"type": "string"},
        "kind": {"type": "string"},
        "metadata": {"type": "object"},
        **schema["properties"],
    }
    kind = model.__name__
    version = {
        "name": names.VERSION,
        "served": True,
        "storage": True,
        "subresources": {"status": {}} if has_status else {},
        "additionalPrinterColumns": [
            {"name": column.name, "type": column.type, "jsonPath": column.path}
            for column in (*columns, Column("Age", ".metadata.creationTimestamp", "date"))
        ],
        "schema": {"openAPIV3Schema": schema},
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{names.GROUP}"},
        "spec": {
            "group": names.GROUP,
            "scope": scope,
            "names": {"kind": kind, "plural": plural, "singular": kind.lower()}
            | ({"shortNames": list(short_names)} if short_names else {}),
            "versions": [version],
        },
    }


def structural(source: Schema, definitions: Schema, *, of_status: bool = False) -> Schema:
    """Rewrites JSON Schema into the subset that Kubernetes takes, or raises ValueError.

    Only the operator writes a status, so it gets no defaults and no validation rules.
    """

    def convert(schema: Schema) -> Schema:
        return structural(schema, definitions, of_status=of_status)

    result: Schema = {}
    if "$ref" in source:
        result = convert(definitions[source["$ref"].rpartition("/")[2]])
    elif "anyOf" in source:
        options = [option for option in source["anyOf"] if option != {"type": "null"}]
        if len(options) != 1:
            raise ValueError(f"a CRD cannot hold the union {options}")
        result = convert(options[0])

    for keyword, value in source.items():
        match keyword:
            case "$ref" | "anyOf" | "title":
                pass
            case "description":
                result[keyword] = " ".join(value.split())
            case "default":
                if not of_status and value is not None:
                    result[keyword] = value
            case "x-kubernetes-validations" if of_status:
                pass
            case "const":
                result["enum"] = [value]
            case "properties":
                result[keyword] = {name: convert(field) for name, field in value.items()}
            case "items" | "additionalProperties":
                if value is not False:
                    result[keyword] = convert(value)
            case _ if keyword in _UNCHANGED or keyword.startswith("x-kubernetes-"):
                if value != []:
                    result[keyword] = value
            case _:
                raise ValueError(f"the CRD converter does not know the keyword {keyword!r}")
    return result
