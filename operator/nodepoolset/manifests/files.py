"""Reads YAML or JSON as kubectl would, but refuses what kubectl would silently misread."""

import json
import os
import re
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator
from pathlib import Path
from typing import Any, NoReturn

import yaml

from nodepoolset.errors import UserError
from nodepoolset.rollout.model.text import quoted

MAX_FILE_BYTES = 2**21
MAX_DEPTH = 50
MAX_VALUES = 200_000
MAX_NUMBER_LENGTH = 1000
EXTENSIONS = (".json", ".yaml", ".yml")
_NOT_IN_JSON = (":timestamp", ":binary", ":set", ":omap", ":pairs")
# JSON escapes an emoji as two surrogates, which libyaml refuses. So they pass through it as
# characters of a private use plane: \ud83d as \U000Fd83d.
_SURROGATE_ESCAPE = re.compile(r"\\u(?=[dD][89a-fA-F])")
_PRIVATE_ESCAPE = re.compile(r"\\U000F(?=[dD][89a-fA-F])")
_SURROGATES = {0xF0000 + code: code for code in range(0xD800, 0xE000)}


class Scalars(yaml.resolver.BaseResolver):
    """Resolves unquoted values as kubectl does: `y` is true, and `1e3` is a number."""


for _tag, _pattern in {
    "null": "~|null|Null|NULL|",
    "bool": "[yYnN]|yes|Yes|YES|no|No|NO|true|True|TRUE|false|False|FALSE|on|On|ON|off|Off|OFF",
    "int": "(?i:[-+]?(0b[01_]+|0o[0-7_]+|0x[0-9a-f_]+|0[0-7_]*|[1-9][0-9_]*))",
    "float": r"[-+]?(\.[0-9]+|[0-9][0-9_]*(\.[0-9]*)?)([eE][-+]?[0-9]{1,3})?"
    r"|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)",
    "merge": "<<",
}.items():
    Scalars.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)


class Dumper(yaml.SafeDumper):
    yaml_implicit_resolvers = Scalars.yaml_implicit_resolvers


def _integer(loader: "_Loader", node: yaml.ScalarNode) -> int:
    if len(node.value) > MAX_NUMBER_LENGTH:
        raise UserError(
            f"line {node.start_mark.line + 1}: a number is over the limit of "
            f"{MAX_NUMBER_LENGTH:,} digits; if it is text, quote it"
        )
    return loader.construct_yaml_int(yaml.ScalarNode(node.tag, str(node.value).lower()))


def _text(loader: "_Loader", node: yaml.ScalarNode) -> str:
    """As in kubectl, a surrogate with no partner becomes the replacement character."""
    text = _PRIVATE_ESCAPE.sub(r"\\u", loader.construct_yaml_str(node)).translate(_SURROGATES)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unknown_tag(loader: "_Loader", node: yaml.Node) -> NoReturn:
    """PyYAML would quote the tag, which may be a password that starts with a "!"."""
    problem = "a value that starts with ! must be quoted"
    raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)


class _Loader(yaml.CSafeLoader):
    """Builds only JSON types, so a date stays text. Returns each document with its problems."""

    yaml_implicit_resolvers = Scalars.yaml_implicit_resolvers
    bool_values = yaml.SafeLoader.bool_values | {"y": True, "n": False}
    yaml_constructors = {
        tag: make
        for tag, make in yaml.SafeLoader.yaml_constructors.items()
        if not str(tag).endswith(_NOT_IN_JSON)
    } | {"tag:yaml.org,2002:int": _integer, "tag:yaml.org,2002:str": _text, None: _unknown_tag}

    def construct_document(self, node: yaml.Node) -> tuple[object, list[str]]:
        self._problems: list[str] = []
        return super().construct_document(node), self._problems

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        mapping = super().construct_mapping(node, deep)
        return {
            str(key): int(value) if isinstance(value, float) and value.is_integer() else value
            for key, value in mapping.items()
        }

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        # Check only once: after a merge, a mapping may validly hold a key twice.
        if not hasattr(node, "checked"):
            self._problems += _problems_in(node)
            vars(node)["checked"] = True
        super().flatten_mapping(node)


def _problems_in(node: yaml.MappingNode) -> Iterator[str]:
    seen: set[str] = set()
    for key, value in node.value:
        name, line = quoted(str(key.value), 60), key.start_mark.line + 1
        if isinstance(key, yaml.ScalarNode) and key.value in seen and key.value != "<<":
            yield f"line {line}: the key {name} appears twice; keep one"
        seen.add(str(key.value))
        if key.tag.endswith((":bool", ":null")):
            yield f'line {line}: the key {name} would not be read as text; write "{name}"'
        if name.lower().endswith("version") and value.tag.endswith(":float"):
            text = quoted(str(value.value), 30)
            yield f'line {line}: {name}: {text} would be read as a number; write "{text}"'


def is_folder(location: str) -> bool:
    return os.path.isdir(location)  # noqa: PTH112 - Path.is_dir raises for a name that is too long


def files_at(location: str, *, recursive: bool) -> Iterator[str]:
    """As with kubectl, a folder stands for its files with one of `EXTENSIONS`, by name."""
    if location == "-" or not is_folder(location):
        yield location
        return
    try:
        with os.scandir(location) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError as error:
        raise UserError(f"{name_of(location)}: {error.strerror}.") from error
    for entry in entries:
        if recursive and entry.is_dir(follow_symlinks=False):
            yield from files_at(entry.path, recursive=True)
        elif entry.name.endswith(EXTENSIONS) and not is_folder(entry.path):
            yield entry.path


def read_documents(file: str, wanted: Callable[[dict[str, Any]], object]) -> list[Any]:
    """`-` is standard input. Documents that are not `wanted` only need to be valid YAML."""
    try:
        with sys.stdin.buffer if file == "-" else Path(file).open("rb") as stream:
            content = stream.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise UserError(f"it is over the limit of {MAX_FILE_BYTES // 2**20} MiB; split it")
        text = _SURROGATE_ESCAPE.sub(r"\\U000F", content.decode(json.detect_encoding(content)))
        _check_limits(yaml.parse(text, _Loader))
        found = [
            (document, problems)
            for document, problems in yaml.load_all(text, _Loader)
            if isinstance(document, dict) and wanted(document)
        ]
        if problem_text := next((problems[0] for _, problems in found if problems), None):
            raise UserError(problem_text)
        return [document for document, _ in found]
    except OSError as error:
        cause = f"{error.strerror}"
    except UserError as error:
        cause = str(error)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        cause = f"line {line}: it is not valid YAML or JSON ({quoted(error.problem or '', 120)})"
    except (yaml.YAMLError, UnicodeError):
        cause = "it is not text in UTF-8 or UTF-16; save it as UTF-8"
    except (ValueError, LookupError, AttributeError, OverflowError):
        cause = "a value does not fit its tag; quote it"
    raise UserError(f"{name_of(file)}: {cause}.")


def without_blanks(value: Any) -> Any:
    """The API server treats a key with no value as absent."""
    if isinstance(value, dict):
        return {key: without_blanks(each) for key, each in value.items() if each is not None}
    return [without_blanks(each) for each in value] if isinstance(value, list) else value


def name_of(file: str) -> str:
    return "standard input" if file == "-" else quoted(file, 200) or repr(file)


def _check_limits(events: Iterable[yaml.Event]) -> None:
    """Counts values as they would be once aliases are expanded, without expanding them."""
    total, sizes = 0, dict[str | None, int]()
    opened: list[tuple[str | None, int]] = []
    for event in events:
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
            sizes[event.anchor] = MAX_VALUES  # until it ends, so that it cannot contain itself
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = total - before
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = 1 + len(event.value) // 100
        elif isinstance(event, yaml.AliasEvent):
            total += sizes.get(event.anchor, 0)
        total += 1
        if len(opened) > MAX_DEPTH:
            raise UserError(f"it is nested deeper than the limit of {MAX_DEPTH} levels")
        if total > MAX_VALUES:
            raise UserError(f"with its aliases it has over the limit of {MAX_VALUES:,} values")
