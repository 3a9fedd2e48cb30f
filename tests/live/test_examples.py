"""Each example applies, its pools turn Ready, and its workload runs."""

import json
from pathlib import Path

import pytest
import yaml

from nodepoolset.api import names

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.yaml"))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.stem)
def test_each_example_applies(site, example):
    assert site.kubectl("apply", "--dry-run=server", "-f", str(example)).returncode == 0
    text = example.read_text().replace("namespaces: [default]", f"namespaces: [{site.name}]")
    for document in yaml.safe_load_all(text):
        if document["kind"] == names.KIND:
            site.create(document)
        elif site.manifest:
            site.kubectl("apply", "-f-", stdin=json.dumps(document))
            count = document["spec"].get("replicas") or document["spec"]["parallelism"]
            site.wait_until(
                lambda app=document, n=count: site.healthy(app["metadata"]["name"]) == n
            )
