"""Compares the version that a pool asks for with its control plane's, and with its groups'."""

import re
from dataclasses import replace

from nodepoolset.api import names
from nodepoolset.api.status import Reason
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.desired import DesiredPool
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.provider import Group
from nodepoolset.rollout.model.revision import revision_of
from nodepoolset.rollout.model.text import listed, quoted
from nodepoolset.rollout.model.waits import Wait
from nodepoolset.rollout.model.workload import Node


def _is_newer(ctx: PlanContext, version: str | None, than: str | None) -> bool:
    """Only the numbers that both have count, so 1.34.3 is not newer than 1.34."""
    one, other = map(ctx.inventory.version_numbers, (version or "", than or ""))
    return one[: len(other)] > other[: len(one)]


def control_plane_is_behind(ctx: PlanContext, desired: DesiredPool) -> Wait | None:
    wanted, running = desired.template.version or "", ctx.inventory.control_plane_version or ""
    if not _is_newer(ctx, wanted, running):
        return None
    message = (
        f"The control plane is at {quoted(running, 80)}, older than the version "
        f"{quoted(wanted, 80)}. Upgrade the control plane, or lower the version"
    )
    return Wait.blocked(Reason.CONTROL_PLANE_BEHIND, message)


def unasked_downgrade(ctx: PlanContext, pool: Pool, desired: DesiredPool) -> Wait | None:
    group, wanted = pool.serving_group, desired.template.version or ""
    if not (group and group.version and _is_newer(ctx, group.version, wanted)):
        return None
    if pool.ledger.version and not _is_newer(ctx, group.version, pool.ledger.version):
        return None  # The provider has not upgraded it, so an edit has lowered the version.
    if _only_lowers(ctx, desired, group):
        return None
    return _downgrade(ctx, f"Group {group.name}", group.version, wanted)


def kubelet_downgrade(ctx: PlanContext, node: Node, wanted: str | None) -> Wait | None:
    if not _is_newer(ctx, node.kubelet, wanted):
        return None
    return _downgrade(ctx, f"Node {node.name}", node.kubelet, wanted or "")


def _downgrade(ctx: PlanContext, subject: str, version: str, wanted: str) -> Wait | None:
    allowed = ctx.resource.metadata.annotations.get(names.DOWNGRADE_ANNOTATION, "")
    if version in allowed.replace(",", " ").split():
        return None
    running = quoted(version, 80)
    message = (
        f"{subject} runs {running}, so version {quoted(wanted, 80)} would downgrade it. "
        f"Set version to {running}, or annotate the set {names.DOWNGRADE_ANNOTATION}={running}"
    )
    return Wait.blocked(Reason.VERSION_DOWNGRADE, message)


def _only_lowers(ctx: PlanContext, desired: DesiredPool, group: Group) -> bool:
    """Whether the group was made for the version that it runs, and only that was edited since."""
    spec, running = ctx.resource.spec, group.version or ""
    own_tokens = (each.rollout_token for each in spec.node_pools if each.name == desired.entry)
    tokens = [spec.rollout_token, *own_tokens]
    aliases = [running[: end.start()] for end in re.finditer(r"[.-]|$", running)]
    return any(
        revision_of(replace(desired.template, version=version), tokens) == group.revision
        for version in (None, *aliases, *(f"v{alias}" for alias in aliases))
    )


def version_drift(ctx: PlanContext) -> str | None:
    """The message for the pools that the provider has upgraded past the version in their spec."""
    drifted = [
        f"pool {pool.name} runs {quoted(group.version or '', 40)}"
        for pool in ctx.pools
        if pool.desired and (group := pool.observed.current_group or pool.serving_group)
        if _is_newer(ctx, group.version, pool.desired.template.version)
        if pool.observed.current_group or unasked_downgrade(ctx, pool, pool.desired)
    ]
    if not drifted:
        return None
    return (
        f"Nodes are newer than the version in the spec: {listed(drifted)}. "
        "Raise version with the next change to the template, which replaces the nodes"
    )
