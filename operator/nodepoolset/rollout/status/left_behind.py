"""Warns of the marks that stay on nodes when a set is deleted before they could be removed."""

from collections.abc import Sequence

from nodepoolset.api import names
from nodepoolset.api.resource import Stored
from nodepoolset.rollout.drain.marks import OUTDATED
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.events import Event, EventReason
from nodepoolset.rollout.model.text import listed


def marked_nodes(ctx: PlanContext) -> list[str]:
    nodes = (member.node for _, member in ctx.members() if member.node and member.staying)
    return [
        node.name
        for node in nodes
        if node.marks and (node.marks.drain_since or node.marks.shield or OUTDATED in node.taints)
    ]


def left_unverified(resource: Stored) -> list[Event]:
    ledgers = (pool.ledger for pool in resource.status.pools if pool.ledger)
    nodes = sorted(t.node or "" for ledger in ledgers for t in ledger.tickets if t.update)
    message = (
        f"The set is deleted, but the operator could not verify the update of {listed(nodes, 8)}. "
        "Those nodes stay cordoned. Check each before you uncordon it"
    )
    return [Event(EventReason.MARKS_LEFT_BEHIND, message, warning=True)] if nodes else []


def left_claimed(resource: Stored) -> list[Event]:
    ledgers = (pool.ledger for pool in resource.status.pools if pool.ledger)
    groups = sorted(group for ledger in ledgers for group in ledger.claimed or ())
    message = (
        f"The set is deleted, but the operator could not restore and release {listed(groups, 8)}. "
        "Create the set again under the same name, paused, and delete it once it shows those groups"
    )
    return [Event(EventReason.MARKS_LEFT_BEHIND, message, warning=True)] if groups else []


def left_behind(nodes: Sequence[str]) -> list[Event]:
    message = (
        f"The set is deleted, but the operator could not undo its marks on "
        f"{listed(sorted(nodes), 8)}. Uncordon those nodes, and remove the taint "
        f"{names.OUTDATED_TAINT} and the label {names.EXCLUDE_FROM_LOAD_BALANCERS_LABEL}"
    )
    return [Event(EventReason.MARKS_LEFT_BEHIND, message, warning=True)] if nodes else []
