from pathlib import Path

import pytest

from nodepoolset.api.crd import structural
from nodepoolset.api.resource import definition
from nodepoolset.cli.crds import crd_files

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "folder", [ROOT / "crds", ROOT / "deploy/generated"], ids=["crds", "chart"]
)
def test_the_committed_crds_match_the_models(folder):
    committed = {str(each.relative_to(folder)): each.read_text() for each in folder.rglob("*.yaml")}
    assert committed == crd_files(fake_cloud=True), "run `make crds`"


def undescribed(schema, at):
    for name, field in schema.get("properties", {}).items():
        if "description" not in field:
            yield f"{at}.{name}"
        yield from undescribed(field.get("items", field), f"{at}.{name}")


def test_every_field_has_a_description():
    fields = definition()["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]
    assert [*undescribed(fields["spec"], "spec"), *undescribed(fields["status"], "status")] == []


@pytest.mark.parametrize(
    "schema", [{"not": {}}, {"anyOf": [{"type": "string"}, {"type": "array"}]}]
)
def test_what_a_crd_cannot_hold_is_refused(schema):
    with pytest.raises(ValueError, match="CRD"):
        structural(schema, {})
