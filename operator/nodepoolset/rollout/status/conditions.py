"""The conditions of a set, which keep their transition times from pass to pass."""

from nodepoolset.api.resource import Stored
from nodepoolset.api.status import Condition


def conditions(
    resource: Stored, values: dict[str, bool], reason: str, message: str, now: float
) -> list[Condition]:
    transitions = {
        (each.type, each.status == "True"): each.last_transition_time
        for each in resource.status.conditions
    }
    return [
        Condition(
            type=kind,
            status="True" if value else "False",
            reason=reason,
            message=message,
            last_transition_time=transitions.get((kind, value), now // 1),
            observed_generation=resource.metadata.generation,
        )
        for kind, value in values.items()
    ]


def already_shown(resource: Stored, message: str) -> bool:
    """Whether the stored conditions show this message. It only keeps an Event from repeating."""
    return any(each.message.endswith(message) for each in resource.status.conditions)
