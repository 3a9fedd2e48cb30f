"""The output of the validate and import commands."""

import json
import sys
from collections.abc import Sequence
from typing import Any

import yaml

from nodepoolset.api import names
from nodepoolset.cli.options import Format
from nodepoolset.manifests.bundle import read_bundle
from nodepoolset.manifests.files import Dumper, name_of
from nodepoolset.rollout.model.text import quoted


def validate_files(locations: Sequence[str], output: Format, *, recursive: bool) -> int:
    bundle = read_bundle(locations, recursive=recursive).with_cycles()
    report: dict[str, list[object]] = {}
    for field, kind, found in (
        ("sets", names.KIND, bundle.sets),
        ("quotas", names.QUOTA_KIND, bundle.quotas),
    ):
        report[field] = [
            {"name": c.name, "valid": not c.mistakes, "mistakes": c.mistakes, "file": file}
            for file, c in found
        ]
        for file, each in found if output is Format.TEXT else ():
            if each.mistakes:
                where = f" in {name_of(file)}" if bundle.of_many_files else ""
                title = f"Error: {kind} {each.name}{where} is not valid:"
                print(title, *each.mistakes, sep="\n  ", file=sys.stderr)
            else:
                print(f"{kind} {each.name} is valid")
    if output is Format.JSON:
        print(json.dumps(report, indent=2))
    return bool(bundle.mistakes())


def print_import(manifest: dict[str, Any], notes: list[str], output: Format) -> None:
    for note in notes:
        print(f"Warning: {quoted(note, 2000)}.", file=sys.stderr)
    text = json.dumps(manifest, indent=2)
    if output is Format.TEXT:
        # Convert through JSON, so that repeated objects do not become YAML aliases.
        text = yaml.dump(json.loads(text), Dumper=Dumper, sort_keys=False).rstrip()
    print(text)
