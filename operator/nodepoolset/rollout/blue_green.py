"""Blue-green: every new node comes up first, and the drained old ones stay for the soak."""

from collections import Counter

from nodepoolset.api.status import Blocker, Reason, Step
from nodepoolset.rollout.backoffs import FREED_BY_A_REMOVAL
from nodepoolset.rollout.drain import Drain
from nodepoolset.rollout.state import Pool, Rollout, by_zone
from nodepoolset.rollout.words import moment, named

# Each keeps its ticket until the soak ends, and status has room for only so many.
MOST_OLD_NODES = 2000


def green_is_up(pool: Pool) -> bool:
    green = by_zone(m for m in pool.members if m.sound and m.staying and not m.outdated)
    # A pool that grows during the soak does not start it over.
    soaking = pool.soak_since and green.total() >= sum(m.outdated for m in pool.members)
    return bool(soaking) or not Counter(pool.sizes) - green


def lacks_quota(pool: Pool) -> bool:
    return any(backoff.reason in FREED_BY_A_REMOVAL for backoff in pool.backoffs.values())


def must_give_back(rollout: Rollout, pool: Pool) -> bool:
    """Part of a surge is of no use, and would keep quota from pools that could finish."""
    refused = (b for b in pool.backoffs.values() if b.reason in FREED_BY_A_REMOVAL)
    return pool.blue_green and any(not rollout.passed(backoff.until) for backoff in refused)


def fits_in_status(pool: Pool, begun: list[Pool]) -> bool:
    """`begun` are the other blue-green pools that have their surge. A wait is reported."""
    if pool.replicas > MOST_OLD_NODES:
        message = (
            f"BlueGreen keeps at most {MOST_OLD_NODES} old nodes, and the pool has "
            f"{pool.replicas}. Split it, or set updateStrategy.type: RollingUpdate"
        )
        pool.blockers.append(Blocker(reason=Reason.INVALID_SPEC, message=message))
        return False
    if sum(each.replicas for each in (pool, *begun)) > MOST_OLD_NODES:
        others = named("pool", [each.name for each in begun])
        pool.excuses.append(f"{others} to end: BlueGreen keeps at most {MOST_OLD_NODES} old nodes")
        return False
    return True


def kept_for_soak(rollout: Rollout, drains: list[Drain]) -> set[Drain]:
    kept: set[Drain] = set()
    for pool in rollout.pools:
        blue = _blue(pool, drains) if pool.blue_green and green_is_up(pool) else []
        if not blue or any(d.pods_left or d.ticket.step is Step.WAITING for d in blue):
            pool.soak_since = None
            kept.update(blue)
            continue
        soak = pool.intent.soak or 0.0 if pool.intent else 0.0
        if pool.soak_since is None:
            pool.soak_since = rollout.now
            rollout.progressed(pool)
            rollout.note(pool, "SoakStarted", "the old nodes are drained, and stay for the soak")
        if not rollout.passed(ends := pool.soak_since + soak):
            pool.excuses.append(f"the soak to end at {moment(ends)}")
            kept.update(blue)
    return kept


def _blue(pool: Pool, drains: list[Drain]) -> list[Drain]:
    """What a revert leaves behind is newer than what it goes back to, and gets no soak."""
    oldest = min((m.node.created for m in pool.members if m.node and not m.outdated), default=0.0)
    return [
        drain
        for drain in drains
        if drain.pool is pool and drain.member.outdated and drain.ticket.step is not Step.REMOVING
        if (node := drain.member.node) and node.created <= oldest
    ]
