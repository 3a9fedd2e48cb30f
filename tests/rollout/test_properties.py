"""Whole rollouts at random. The referee judges each step, and this module the end."""

from hypothesis import HealthCheck, given, seed, settings

from tests.support import one_by_one
from tests.support.cases import MISHAP_LASTS, befall, cases, set_up

ORDERS = (list, reversed)


def check(case):
    world = set_up(case)
    world.update(image="v2")
    for delay, what, number in case.mishaps:
        world.run(seconds=delay)
        befall(world, what, number)
    world.run(seconds=MISHAP_LASTS + 20 if case.mishaps else 1)
    for _ in range(24):
        if world.agenda.run(600, world.is_ready):
            world.run(minutes=3)
            if world.is_ready():
                world.check_at_rest()
                assert world.cordoned() == set()
                return "finished"
    assert world.status.phase == "Stuck", "neither finished nor Stuck"
    assert not one_at_a_time_finishes(case, world), "one node at a time would have finished"
    return "stuck"


def one_at_a_time_finishes(case, world):
    for order in ORDERS:
        fresh = set_up(case)
        if not one_by_one.finishes(fresh, order):
            return False
    return True
