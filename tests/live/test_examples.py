"""Each example applies, its pools turn Ready, and its workload runs."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from nodepoolset.api import names

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.yaml"))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.stem)
def test_each_example_applies(site, example):
    assert site.kubectl("apply", "--dry-run=server", "-f", str(example)).returncode == 0
    text = example.read_text().replace("namespaces: [default]", f"namespaces: [{site.name}]")
    text = text.replace("default/hooked", f"{site.name}/{site.name}")
    text = text.replace(": default/", f": {site.name}/")
    for document in yaml.safe_load_all(text):
        if document["kind"] == names.KIND:
            site.create(document)
        elif document["kind"] == "CronJob":
            site.kubectl("apply", "-f-", stdin=json.dumps(document))
        elif site.manifest:
            site.kubectl("apply", "-f-", stdin=json.dumps(document))
            count = document["spec"].get("replicas") or document["spec"]["parallelism"]
            site.wait_until(
                lambda app=document, n=count: site.healthy(app["metadata"]["name"]) == n
            )


def test_the_kustomize_overlay_changes_one_pool_and_keeps_the_others(bare_site, tmp_path):
    folder = shutil.copytree(EXAMPLES[0].parent / "kustomize", tmp_path / "kustomize")
    overlay, base = str(folder / "production"), folder / "base/set.yaml"
    built = bare_site.kubectl("apply", "--dry-run=server", "-ojson", "-k", overlay)
    pools = json.loads(built.stdout)["spec"]["nodePools"]
    assert {each["name"]: each["replicas"] for each in pools} == {"system": 1, "web": 4, "batch": 1}

    reordered = yaml.safe_load(base.read_text())
    del reordered["spec"]["nodePools"][0]
    base.write_text(yaml.safe_dump(reordered))
    assert "/spec/nodePools/1/name failed" in bare_site.kubectl("kustomize", overlay).stderr
