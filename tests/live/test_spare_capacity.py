"""spareCapacity, with the real scheduler placing the pods."""

from tests.support.manifests import pool, pool_set


def test_a_pool_rolls_on_spare_capacity_within_its_limits(site):
    strategy = {"rollingUpdate": {"maxSurge": 1, "spareCapacity": {"maxUnavailable": 2}}}
    site.create(pool_set(pool("a", 6, strategy=strategy)))
    for app in ("web", "api"):
        site.deploy(app, 6, cpu="400m", budget={"maxUnavailable": 1})
    old = site.node_names()

    site.update(image="v2")
    site.finish()

    witness = site.witness()
    assert old.isdisjoint(site.node_names())
    assert (witness.unschedulable, witness.undrained) == (set(), [])
    assert len(witness.evicted) == 12
    assert {pod["spec"]["nodeName"] for pod in witness.evicted} <= old
    assert witness.fewest_ready == {"web": 5, "api": 5}
    assert witness.peak_machines == 7
    # Without spareCapacity it would never be under 6.
    assert 4 <= witness.fewest_schedulable < 6
