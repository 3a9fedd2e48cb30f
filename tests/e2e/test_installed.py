"""What an installed operator must do on any cluster. These use nothing but its API."""

import pytest

from tests.support.manifests import pool_set

pytestmark = pytest.mark.long


@pytest.mark.parametrize(("at_once", "extra"), [(1, 1), (0, 3)])
def test_pools_roll_within_their_budgets(site, at_once, extra):
    site.create(pool_set("a", "b", "c", at_once=at_once))
    site.deploy("web", 6, budget={"maxUnavailable": 1})
    site.update(image="v2")
    site.finish()
    seen = site.witness()
    assert (seen.peak_machines, seen.fewest_ready, seen.undrained) == (6 + extra, {"web": 5}, [])


def test_a_bad_image_blocks_until_it_is_mended(site):
    site.cloud(brokenImages=["broken"])
    site.create(pool_set("a", "b", at_once=1, deadline="3s"))
    site.update(image="broken")
    site.wait_for_blocker("NodeNotReady")
    site.wait_until(lambda: site.phases() == {"a": "Stuck", "b": "Pending"})
    assert (site.witness().machines_made, site.witness().cordoned) == (1, set())
    site.update(image="v2")
    site.finish()
