"""Surge budgets and quota, counted from a watch of the fake cloud's machines."""

import pytest

from tests.support.manifests import pool, pool_set


@pytest.mark.long
def test_five_pools_share_two_extra_machines(site):
    site.create(pool_set(*"abcde", total_surge=2))
    site.deploy("web", 10, budget={"maxUnavailable": 2})
    site.update(image="v2")
    site.finish()
    seen = site.witness()
    assert (seen.peak_machines, seen.machines_made, seen.undrained) == (12, 10, [])


def test_with_quota_for_three_it_rolls_three_at_a_time(site):
    site.create(pool_set(pool("a", 6, surge=5)))
    site.cloud(machineQuota=9, bootTime="1s")
    site.update(image="v2")
    site.finish()
    seen = site.witness()
    assert (seen.peak_nodes, len(seen.arrivals)) == (9, 6)


def test_with_no_quota_it_is_stuck_with_nothing_evicted(site):
    site.create(pool_set(pool("a", 2, surge=5), deadline="2s"))
    site.deploy("web", 2)
    site.cloud(machineQuota=2)
    site.update(image="v2")
    site.wait_for_phase("Stuck")
    site.wait_for_blocker("QuotaExceeded", "Raise the quota")
    assert (site.witness().evicted, site.witness().cordoned) == ([], set())

    site.cloud()
    site.finish()


@pytest.mark.long
def test_three_pools_share_one_spare_machine_and_are_never_stuck(site):
    site.create(pool_set(*"abc", deadline="8s"))
    site.cloud(machineQuota=7, bootTime="2s")
    site.update(image="v2")
    site.finish()
    assert site.witness().peak_nodes == 7
    assert "PoolStuck" not in [line.get("reason") for line in site.log()]
