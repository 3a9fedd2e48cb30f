"""The working state of one pass, and its output so far. Nothing here outlives the plan."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from nodepoolset.api.quota import SetShares
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.api.rollouts import HistoryStatus, Rollback
from nodepoolset.api.status import Reason
from nodepoolset.api.strategy import UpdatePolicy
from nodepoolset.api.values import count_of
from nodepoolset.rollout.model.actions import Action
from nodepoolset.rollout.model.attempts import Attempts
from nodepoolset.rollout.model.cluster import Cluster
from nodepoolset.rollout.model.events import Event
from nodepoolset.rollout.model.history import History
from nodepoolset.rollout.model.member import Member
from nodepoolset.rollout.model.pool import Mode, Pool
from nodepoolset.rollout.model.provider import Inventory
from nodepoolset.rollout.model.revision import digest
from nodepoolset.rollout.model.snapshot import Snapshot
from nodepoolset.rollout.model.text import quoted
from nodepoolset.rollout.model.waits import Wait


class Timer(NamedTuple):
    expired: bool


_EXPIRED, _RUNNING = Timer(expired=True), Timer(expired=False)


@dataclass(slots=True, kw_only=True)
class PlanContext:
    snapshot: Snapshot
    now: float
    pools: list[Pool] = field(default_factory=list)
    history: HistoryStatus = field(default_factory=HistoryStatus)
    """The next `status.history`."""
    rollbacks: dict[str, Rollback] = field(default_factory=dict)
    """By the pool's name in the spec."""
    shares: SetShares | None = None
    """The next `status.surgeQuota`."""
    actions: list[Action] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    requeue_at: float | None = None
    next_window: float | None = None
    """When the next maintenance window opens, while none is open."""
    pods_with_events: set[str] = field(default_factory=set)
    """The UIDs of the Pods that get an Event in this pass."""
    _tokens: int = 0

    @property
    def resource(self) -> NodePoolSet:
        return self.snapshot.resource

    @property
    def set_key(self) -> str:
        return self.resource.metadata.key

    @property
    def policy(self) -> UpdatePolicy:
        return self.snapshot.resource.spec.node_pool_update_policy

    @property
    def inventory(self) -> Inventory:
        return self.snapshot.inventory

    @property
    def cluster(self) -> Cluster:
        return self.snapshot.cluster

    @property
    def attempts(self) -> Attempts:
        return self.snapshot.attempts

    @property
    def stored_history(self) -> History:
        """Empty while the set is at rest, when it is not read."""
        return self.snapshot.history or History()

    @property
    def supported_pools(self) -> list[Pool]:
        """The pools to act on. Limits are counted over all of `pools`."""
        return [pool for pool in self.pools if not pool.observed.unsupported]

    @property
    def tearing_down(self) -> bool:
        """The set is deleted, and its only drains are of pools that go with it."""
        return self.resource.deleting and all(
            pool.observed.mode is not Mode.RELEASING for pool in self.pools
        )

    @property
    def max_total_surge(self) -> float:
        limit, replicas = self.policy.max_total_surge, (p.ledger.replicas for p in self.pools)
        return float("inf") if limit is None else count_of(limit, sum(replicas), round_up=True)

    def members(self) -> Iterator[tuple[Pool, Member]]:
        return ((pool, member) for pool in self.pools for member in pool.members)

    def set_timer(self, moment: float) -> Timer:
        """Requeues the set for that moment, unless it has already come.

        Timers last for one pass. A rule that depends on the time sets its timer in every pass.
        """
        if self.now >= moment:
            return _EXPIRED
        if self.requeue_at is None or moment < self.requeue_at:
            self.requeue_at = moment
        return _RUNNING

    def request(self, action: Action) -> None:
        """Adds the action to the plan, unless it is running or it is too early to repeat it."""
        if self.set_timer(self.attempts.due_at(action)).expired:
            self.actions.append(action)

    def call_provider(self, pool: Pool, action: Action, waiting_for: str) -> None:
        """Requests the action, and adds the wait for its effect to the pool's report."""
        self.request(action)
        last = self.attempts.last_of(action)
        problem = last.problem if last else None
        cause = quoted(problem.message) if problem else "the provider does not show it yet"
        if last and last.latest_message:
            cause += f"; now: {quoted(last.latest_message)}"
        wait = Wait.blocked(
            problem.reason if problem else Reason.PROVIDER_ERROR,
            f"Waiting for {waiting_for}: {cause}. The operator keeps trying. If this lasts, fix "
            "the cause at the provider",
        )
        pool.report.add(wait if last and last.failed else wait.timed(waiting_for))

    def new_token(self) -> str:
        # Only one status write can follow a resourceVersion, so no two stored tokens are equal.
        self._tokens += 1
        meta = self.resource.metadata
        return digest([meta.uid, meta.resource_version, self.now, self._tokens], length=10)

    def record_event(
        self,
        pool: Pool,
        reason: str,
        message: str,
        *,
        warning: bool = False,
        node: str | None = None,
    ) -> None:
        self.events.append(Event(reason, f"Pool {pool.name}: {message}", pool.name, warning, node))
