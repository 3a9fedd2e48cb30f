"""Matches the tokens of `grow` with the Machines that Cluster API creates for the replicas."""

from collections.abc import Sequence

from nodepoolset.api.status import Reason
from nodepoolset.backends.cluster_api.unit_client import UnitClient
from nodepoolset.backends.cluster_api.units import Unit, name_of
from nodepoolset.errors import Failed

_MAX_CLAIMS = 1000


def new_tokens(unit: Unit, tokens: Sequence[str]) -> list[str]:
    """Those that the replicas do not count yet. Raises Failed if all of them are spent."""
    tally, machine_names = unit.tally, {name_of(machine) for machine in unit.machines}
    if all(t in tally.claimed and tally.claimed[t] not in machine_names for t in tokens):
        message = f"a new Machine of {unit.name} was created and then deleted"
        raise Failed(Reason.PROVIDER_ERROR, message)
    return [t for t in tokens if t not in tally.asked and t not in tally.claimed]


def request(unit: Unit, tokens: list[str]) -> dict[str, object]:
    """The changes to the tally that go with one more replica for each token."""
    times = [machine["metadata"]["creationTimestamp"] for machine in unit.machines]
    latest = [m for m, at in zip(unit.machines, times, strict=True) if at == times[-1]]
    newest = (max(times, default=""), [name_of(machine) for machine in latest])
    tally = unit.tally
    return {"asked": tally.asked + tokens, "newest": tally.newest if tally.asked else newest}


async def record_arrivals(client: UnitClient, unit: Unit) -> bool:
    """Stores which token each new Machine belongs to. Returns whether it wrote anything."""
    tally = unit.tally
    awaited = [token for token in tally.asked if token not in unit.arrivals]
    if not unit.arrivals and len(awaited) <= unit.unfilled:
        return False
    claimed = [*tally.claimed.items(), *unit.arrivals.items()][-_MAX_CLAIMS:]
    changes = {"asked": awaited[: unit.unfilled], "claimed": dict(claimed)}
    await client.scale(unit, 0, tally.model_copy(update=changes))
    return True
