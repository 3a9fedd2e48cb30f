"""What plan can and cannot know about groups that someone else defines."""

from nodepoolset.api import names
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.api.rollouts import PoolTemplate
from nodepoolset.preview.forecast import preview
from nodepoolset.preview.reading import Reading
from nodepoolset.preview.replica import Pace
from nodepoolset.rollout.model.templates import revision_for
from tests.plugin.cluster_items import NOW, Items, metadata
from tests.support.manifests import pool_set

WEB = {"name": "a", "existing": ["web"]}
REVISION = revision_for(PoolTemplate(existing={"web": "web:7"}))


def manifest(*pools):
    return pool_set(*pools) | {"metadata": metadata("prod")}


def cluster(*, outdated=0, **more):
    items = Items("z", "z", "z")
    for node in items.nodes[outdated:]:
        node["metadata"]["labels"][names.REVISION_LABEL] = REVISION
    status = {
        "name": "a",
        "phase": "Ready",
        "revision": REVISION,
        "replicas": 3,
        "groups": [{"name": "web", "revision": REVISION, "template": "web:7", "size": 3}],
        "ledger": {"sizes": {"z": 3}, "counted": {"z": 3}, "claimed": ["web"]},
    }
    items.live = NodePoolSet.model_validate(manifest(WEB) | {"status": {"pools": [status | more]}})
    return items


def plan(items, *pools, new=()):
    known = {key: getattr(items, key) for key in ("live", "nodes", "pods", "pdbs", "optional")}
    reading = Reading(**known, deployments=[], new_templates=frozenset(new))
    wanted = NodePoolSet.model_validate(manifest(*pools))
    return preview(reading, wanted, Pace(90, 30, 15, 5), NOW, compare=False)


def test_at_rest_it_says_that_the_template_is_elsewhere():
    found = plan(cluster(), WEB)
    assert (found.pools[0].effects, found.forecast.timeline) == (["nothing"], [])
    assert "add --new-template a" in found.notes[0].message


def test_it_replaces_the_nodes_that_the_operator_has_found_outdated():
    found = plan(cluster(outdated=2), WEB)
    assert (found.pools[0].effects, found.pools[0].replaced_nodes) == (["replace"], 2)
    assert (found.forecast.finishes, found.forecast.peak_extra_machines) == (True, 1)


def test_it_finds_what_would_block_the_next_template():
    items = cluster()
    items.run("db", "n1")
    items.protect("db", minAvailable=1)
    assert plan(items, WEB).warnings == []
    found = plan(items, WEB, new=["a"])
    assert found.pools[0].replaced_nodes == 3
    assert [each.reason for each in found.warnings] == ["PodDisruptionBudget"]


def test_a_group_that_is_not_claimed_is_left_out():
    found = plan(Items("z"), WEB | {"replicas": 5})
    assert found.pools[0].effects == ["claim"]
    assert "has not claimed group web" in found.notes[0].message
    assert found.forecast.finishes


def test_a_dropped_pool_is_released():
    found = plan(cluster())
    assert found.pools[0].effects == ["release"]
    assert found.forecast.finishes


def test_it_repeats_what_the_operator_refuses():
    blocker = {"reason": "GroupRefused", "message": "Group web has a warm pool"}
    assert [w.reason for w in plan(cluster(blockers=[blocker]), WEB).warnings] == ["GroupRefused"]
