"""The state of one drain: which pods are left on the node, and what keeps them there."""

from dataclasses import dataclass, field

from nodepoolset.api.in_place import UpdateState
from nodepoolset.api.status import Reason, Step, Ticket
from nodepoolset.rollout.drain import restarts
from nodepoolset.rollout.drain.pinned import is_pinned, node_awaited_by
from nodepoolset.rollout.drain.preflight import Preflight, never_allowed
from nodepoolset.rollout.drain.single_replicas import Verdict, siblings_of, verdict_on
from nodepoolset.rollout.model.attempts import Result
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.in_place import job_of
from nodepoolset.rollout.model.member import LEAVING, Member
from nodepoolset.rollout.model.peers import DrainState, DrainSummary, Rank
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.provider import MachineState
from nodepoolset.rollout.model.text import moment, quoted
from nodepoolset.rollout.model.waits import Subject, Wait, WaitReason
from nodepoolset.rollout.model.workload import CORDON, PDB, Node, Pod

# A PDB that has waited this long for the same pod is assumed not to allow a disruption soon.
STALLS_AFTER = 60.0
# After its grace period a pod is killed, and it takes a moment to be reported gone.
KILL_TAKES = 5.0
# Allows for pods that the scheduler placed just before the cordon, and for clock skew.
_CORDON_TAKES = 3.0
# Gives the scheduler time to place a pod after another one has made room.
_STARVES_AFTER = 5.0
# By then a blocked drain has moved the pods that it can move.
_SETTLES_AFTER = 120.0
# Every other drain checks each of these pods against its own node.
_MAX_SHOWN_TO_OTHERS = 20


@dataclass(slots=True, kw_only=True, eq=False)
class Drain:
    pool: Pool
    member: Member
    state: DrainState = DrainState.MOVING
    to_evict: list[Pod] = field(default_factory=list)
    surging: dict[str, Verdict] = field(default_factory=dict)
    """By UID, the pods of `to_evict` that are not evicted, because their new pod starts first."""
    refused: dict[str, Verdict] = field(default_factory=dict)
    """By UID, those that are evicted although that was asked for."""
    terminating: list[Pod] = field(default_factory=list)
    not_evictable: list[Pod] = field(default_factory=list)
    returned: list[Pod] = field(default_factory=list)
    """Pods that came to the node in spite of its cordon. Evicting them would never end."""
    unconfirmed: list[Pod] = field(default_factory=list)
    """On a node under repair, the evicted pods whose grace period has passed."""
    waits: list[Wait] = field(default_factory=list)
    """Why pods or the node cannot leave, apart from the ordinary wait for a PDB."""
    holds_data: bool = False
    """Local data would be lost, so the node is not cordoned and nothing is evicted from it."""
    needed_pdbs: dict[str, PDB] = field(default_factory=dict)
    """The PDBs that still have to allow one of its evictions."""
    awaited_pdbs: set[str] = field(default_factory=set)
    """The needed PDBs that had no disruption left for it in this pass."""
    used_pdbs: set[str] = field(default_factory=set)
    """The PDBs of its terminating pods."""
    stalled_pdbs: set[str] = field(default_factory=set)
    """The needed PDBs that have allowed no disruption for over a minute, or never will."""
    unschedulable_pods: list[Pod] = field(default_factory=list)
    """The pods that a needed PDB waits for, and that the scheduler cannot place."""
    starving: bool = False
    """One of them has been unschedulable for long enough that other drains give way."""
    starting_on: set[str] = field(default_factory=set)
    """The nodes on which pods that a needed PDB waits for are starting."""
    awaits_node: tuple[Pod, Node] | None = None
    """A pod that a needed PDB waits for, and its only node, which is being updated in place."""

    @property
    def ticket(self) -> Ticket:
        assert self.member.ticket is not None
        return self.member.ticket

    @property
    def node(self) -> str:
        return self.ticket.node or self.member.name

    @property
    def pods_left(self) -> list[Pod]:
        return [*self.to_evict, *self.terminating, *self.not_evictable]

    @property
    def rank(self) -> Rank:
        return Rank(self.state, self.ticket.since, self.ticket.token)

    @property
    def cordoned_at(self) -> float:
        node = self.member.node
        return (node and node.marks and node.marks.drain_since) or self.ticket.since

    @property
    def claims(self) -> set[str]:
        """The PDBs that later drains queue for. Unless it is moving, only the stalled ones."""
        moving = self.state is DrainState.MOVING
        return {*self.needed_pdbs, *self.used_pdbs} if moving else self.stalled_pdbs

    def evicts(self, pod: Pod) -> bool:
        return pod.node == self.node and pod in self.to_evict and pod.uid not in self.surging

    def _moves_pods(self, ctx: PlanContext) -> bool:
        if self.pool.observed.frozen or self.holds_data or not (self.pods_left or self.returned):
            return False
        if self.ticket.step is Step.WAITING:
            return self.member.has_surge_node and not self.ticket.gave_way_to
        if self.state is DrainState.BLOCKED:
            node = self.member.node
            cordoned = node and node.unschedulable
            return not (cordoned and ctx.set_timer(self.cordoned_at + _SETTLES_AFTER).expired)
        return self.state is DrainState.MOVING

    def summary(self, ctx: PlanContext) -> DrainSummary:
        step = self.ticket.step
        return DrainSummary(
            set_uid=ctx.resource.metadata.uid,
            node=self.node,
            step=step,
            rank=self.rank,
            running=step is not Step.WAITING and not self.pool.observed.frozen,
            empty=not (self.to_evict or self.terminating or self.not_evictable or self.returned),
            needs_room=bool(self.pods_left or (self.returned and not self.member.has_surge_node)),
            moves_pods=self._moves_pods(ctx),
            needed_pdbs=frozenset(self.needed_pdbs),
            awaited_pdbs=frozenset(self.awaited_pdbs),
            claims=frozenset(self.claims),
            unschedulable=tuple(self.unschedulable_pods[:_MAX_SHOWN_TO_OTHERS]),
            starving=self.starving and step is not Step.WAITING,
            starting_on=frozenset(self.starting_on),
        )


def assess_drains(ctx: PlanContext, preflight: Preflight) -> list[Drain]:
    """One for each machine that is leaving, in order of rank."""
    drains = (assess(ctx, pool, m, preflight) for pool, m in ctx.members() if m.step in LEAVING)
    return sorted(drains, key=lambda drain: drain.rank)


def assess(ctx: PlanContext, pool: Pool, member: Member, preflight: Preflight) -> Drain:
    drain = Drain(pool=pool, member=member)
    if member.update and member.update.state is not UpdateState.CREATING:
        return drain
    deleting = member.machine.state is MachineState.DELETING
    if not deleting and (blocker := preflight.node_blocker(pool, member)):
        drain.holds_data = True
        drain.waits.append(blocker)
    for pod in _in_order_of_eviction(ctx, pool, member):
        _classify(ctx, drain, pod, preflight)
    if drain.waits:
        drain.state = DrainState.BLOCKED
    for pdb in drain.needed_pdbs.values():
        if pdb.allowed <= 0:
            _await_pods(ctx, drain, ctx.cluster.unready_under(pdb), pdb)
    for pod in (each for each in drain.to_evict if each.uid in drain.surging):
        _await_pods(ctx, drain, [new for new in siblings_of(ctx.cluster, pod) if not new.ready])
    return drain


def _in_order_of_eviction(ctx: PlanContext, pool: Pool, member: Member) -> list[Pod]:
    cluster = ctx.cluster
    pods = sorted(cluster.pods_to_drain(member.node_name), key=lambda pod: (pod.priority, pod.key))
    if member.update:  # its Job's pod may show before the Job does
        own = job_of(member.update.attempt).replace("/", "/Job/")
        pods = [pod for pod in pods if pod.workload != own]
    if pool.in_place:  # a pinned pod keeps its PDB's disruption until the node is back
        pods.sort(key=lambda pod: bool(cluster.pdbs_of(pod)) and is_pinned(cluster, pod))
    return pods


def _classify(ctx: PlanContext, drain: Drain, pod: Pod, preflight: Preflight) -> None:
    last = ctx.attempts.last_eviction(pod.uid)
    if drain.member.under_repair and pod.ends_by and ctx.set_timer(pod.ends_by).expired:
        drain.unconfirmed.append(pod)
    # The cache may not show yet that an evicted pod is terminating.
    elif pod.terminating or (
        last and last.result is Result.DONE and not ctx.set_timer(last.repeat_at).expired
    ):
        drain.terminating.append(pod)
        drain.used_pdbs.update(pdb.key for pdb in ctx.cluster.pdbs_of(pod))
        if pod.ends_by and ctx.set_timer(pod.ends_by + KILL_TAKES).expired:
            drain.waits.append(_past_grace_period(drain, pod))
    elif blocker := preflight.first_blocker(pod, drain.member) or _bound_by_name(drain, pod):
        drain.not_evictable.append(pod)
        drain.waits.append(_wait_for_job(ctx, drain, pod) or blocker)
    elif _has_returned(drain, pod):
        drain.returned.append(pod)
    elif not (verdict := verdict_on(ctx, drain.pool, pod)).evicts:
        drain.to_evict.append(pod)
        drain.surging[pod.uid] = verdict
        drain.waits += filter(None, [restarts.denial(ctx, pod, verdict)])
    else:
        drain.to_evict.append(pod)
        if verdict.refusal:
            drain.refused[pod.uid] = verdict
        for pdb in ctx.cluster.pdbs_charging(pod):
            drain.needed_pdbs[pdb.key] = pdb
            if pdb.never_allows:
                drain.stalled_pdbs.add(pdb.key)
                drain.waits.append(never_allowed(pod, pdb, verdict))
        if last and last.failed and last.problem:
            denial = quoted(last.problem.message)
            message = (
                f"may not be evicted: {denial}. The operator keeps trying. If this lasts, change "
                "or remove the rule that denies it"
            )
            drain.waits.append(Wait.blocked_by_pod(Reason.EVICTION_DENIED, pod, message))


def _wait_for_job(ctx: PlanContext, drain: Drain, pod: Pod) -> Wait | None:
    """A held pod that will end by itself is not a blocker until waitForJobs has passed."""
    until = drain.ticket.since + drain.pool.drain_rules.wait_for_jobs
    if not (pod.held and pod.runs_to_completion) or ctx.set_timer(until).expired:
        return None
    waiting_for = f"pod {pod.key} on node {pod.node} to finish, until {moment(until)} (waitForJobs)"
    return Wait.expected(WaitReason.JOB, waiting_for, Subject(node=pod.node, pod=pod.key))


def _has_returned(drain: Drain, pod: Pod) -> bool:
    ticket = drain.ticket
    if not pod.placement.tolerates(CORDON):
        return False
    if ticket.residents is not None:
        return pod.uid not in ticket.residents
    # No drain came before this removal, so no PDB was asked. Only an unready pod may stop with it.
    return ticket.step is Step.REMOVING and not pod.ready and pod.created > ticket.since


def _bound_by_name(drain: Drain, pod: Pod) -> Wait | None:
    """Only a pod with spec.nodeName gets onto a cordoned node without tolerating the cordon."""
    node = drain.member.node
    since = node.marks.drain_since if node and node.marks and node.unschedulable else None
    if since is None or pod.created <= since + _CORDON_TAKES or pod.placement.tolerates(CORDON):
        return None
    return Wait.blocked_by_pod(
        Reason.POD_RETURNS,
        pod,
        "was put on the cordoned node without the scheduler, and would be again after an "
        "eviction. Remove spec.nodeName from its workload",
    )


def _past_grace_period(drain: Drain, pod: Pod) -> Wait:
    node = drain.member.node
    advice = (
        "Look at its finalizers and at the kubelet"
        if node and node.ready
        else "Its node is not Ready, so nothing confirms that it has stopped. If the machine is "
        "dead, delete it at the provider"
    )
    message = f"has not terminated within its grace period. {advice}"
    return Wait.blocked_by_pod(Reason.POD_TERMINATING, pod, message)


def _await_pods(ctx: PlanContext, drain: Drain, unready: list[Pod], pdb: PDB | None = None) -> None:
    """The drain cannot go on until these are ready. With `pdb`, that is what waits for them."""
    for pod in unready:
        if node := node_awaited_by(ctx, pod):
            drain.awaits_node = (pod, node)
            continue
        if pod.unschedulable:
            drain.unschedulable_pods.append(pod)
            drain.starving |= ctx.set_timer(pod.changed + _STARVES_AFTER).expired
        elif pod.node and not pod.trouble:
            drain.starting_on.add(pod.node)
        if ctx.set_timer(pod.changed + STALLS_AFTER).expired:
            drain.stalled_pdbs.update([pdb.key] if pdb else ())
            state = DrainState.STARVED if pod.unschedulable else DrainState.BLOCKED
            drain.state = max(drain.state, state)
