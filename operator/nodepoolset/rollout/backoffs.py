"""What follows when the provider refuses a machine: wait, then ask again."""

from nodepoolset.api.status import Backoff, Blocker, Reason, Step, Ticket
from nodepoolset.rollout.provider import Problem
from nodepoolset.rollout.state import Pool, Rollout
from nodepoolset.rollout.words import named, quoted

_FIRST_WAIT = 2.0
_LONGEST_WAIT = 120.0

# Not so a place in a zone that has run out: a machine that goes there may never come back.
FREED_BY_A_REMOVAL = (Reason.QUOTA_EXCEEDED, Reason.RESERVATION_EXHAUSTED)

_MENDS: dict[str, str] = {
    Reason.QUOTA_EXCEEDED: "Raise the quota, or set maxUnavailable so that old nodes go first",
    Reason.STOCKOUT: "Wait for stock, or choose another machine type or drop the zone",
    Reason.RESERVATION_EXHAUSTED: "Enlarge the reservation or free a place in it; for a full one, "
    "set maxSurge 0 and maxUnavailable 1",
}


def machines_held(rollout: Rollout) -> int:
    """The set's machines that use quota, or are about to."""
    refused = sum(1 for _, m in rollout.members() if m.machine.problem and m.node is None)
    return sum(pool.footprint for pool in rollout.pools) - refused


def back_off(rollout: Rollout, pool: Pool, zone: str, problem: Problem) -> None:
    last = pool.backoffs.get(zone)
    same = last is not None and last.reason == problem.reason
    # Machines that were asked for together fail together, and count as one refusal.
    if last is None or not same or rollout.now >= last.until:
        attempts = last.attempts + 1 if last else 1
        wait = min(_FIRST_WAIT * 2 ** min(attempts - 1, 16), _LONGEST_WAIT)
        pool.backoffs[zone] = Backoff(
            zone=zone,
            reason=problem.reason,
            message=quoted(problem.message),
            attempts=attempts,
            until=round(rollout.now + wait, 3),
            ceiling=last.ceiling if last and (same or pool.blue_green) else None,
        )
    if problem.reason == Reason.QUOTA_EXCEEDED:
        pool.out_of_quota = True


def learn_ceilings(rollout: Rollout) -> None:
    """What one pool finds out about the quota, every pool that is short of it learns."""
    short = [
        (pool, backoff)
        for pool in rollout.pools
        for backoff in pool.backoffs.values()
        if backoff.reason == Reason.QUOTA_EXCEEDED
    ]
    if not short:
        return
    ran_out = any(pool.out_of_quota for pool in rollout.pools)
    # The refusal may be older than a removal that the same pass hears of.
    held = machines_held(rollout) + sum(map(_just_removed, rollout.pools))
    running = sum(member.node is not None for _, member in rollout.members())
    for pool, backoff in short:
        ceiling = held if backoff.ceiling is None else max(backoff.ceiling, running)
        ceiling = min(ceiling, held) if ran_out else ceiling
        pool.backoffs[backoff.zone] = backoff.model_copy(update={"ceiling": ceiling})


def _just_removed(pool: Pool) -> int:
    before = pool.before.ledger.tickets if pool.before.ledger else []
    still = {ticket.token for ticket in pool.tickets}
    return sum(t.step is Step.REMOVING and t.token not in still for t in before if t.node)


def forgive(pool: Pool, arrival: Ticket) -> None:
    """A machine that was asked for after the wait has arrived, so the refusal is over."""
    backoff = pool.backoffs.get(arrival.zone)
    if backoff and arrival.since >= backoff.until:
        del pool.backoffs[arrival.zone]


def may_ask(rollout: Rollout, pool: Pool, zone: str, held: int) -> bool:
    backoff = pool.backoffs.get(zone)
    if backoff is None or (held < (backoff.ceiling or 0) and not pool.blue_green):
        return True
    return rollout.passed(backoff.until)


def report_backoff(rollout: Rollout, pool: Pool, backoff: Backoff) -> None:
    without_surge = sum(
        min(each.footprint, each.replicas) if each.intent and not each.skipped else each.footprint
        for each in rollout.pools
    )
    # A blue-green pool that is refused too will give its part back, and frees nothing.
    holders = [
        each.name
        for each in rollout.pools
        if each.intent and each.footprint > each.replicas and each is not pool
        if not (each.skipped or (each.blue_green and each.backoffs))
    ]
    if (backoff.ceiling or 0) > without_surge and (holders or not pool.blue_green):
        if not any(ticket.step is not Step.REMOVING or ticket.node for ticket in pool.tickets):
            whose = named("pool", holders) if holders else "this rollout"
            pool.excuses.append(f"quota, held by the surge machines of {whose}")
        return
    mend = _MENDS.get(backoff.reason, "Mend the cause that this names")
    if backoff.reason in FREED_BY_A_REMOVAL and pool.footprint < pool.replicas:
        mend = "Raise that limit or free some of it, or shrink the pool"
    elif backoff.reason in FREED_BY_A_REMOVAL and pool.blue_green:
        mend = "BlueGreen needs all of its new machines at once: make room, or use RollingUpdate"
    kept = [each.name for each in rollout.pools if each.skipped and each.footprint > each.replicas]
    if backoff.reason == Reason.QUOTA_EXCEEDED and kept:
        mend = f"Surge machines stay with the skipped {named('pool', kept)}. {mend}"
    pool.blockers.append(
        Blocker(
            reason=backoff.reason,
            message=f"The provider refused a machine in zone {backoff.zone}: "
            f"{backoff.message}. {mend}; the operator keeps asking",
            zone=backoff.zone,
        )
    )
