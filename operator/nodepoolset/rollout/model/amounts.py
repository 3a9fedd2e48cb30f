"""The amounts of a SurgeQuota's resources, in words."""

from collections.abc import Mapping

_GIB = 2**30


def amount_in_words(resource: str, amount: int) -> str:
    in_bytes = resource in ("memory", "ephemeral-storage") or resource.startswith("hugepages-")
    if in_bytes and amount >= _GIB:
        return f"{amount / _GIB:.1f}".removesuffix(".0") + "Gi"
    return str(amount)


def amounts_in_words(amounts: Mapping[str, int], limits: Mapping[str, int] | None = None) -> str:
    """Such as "cpu 8, machines 2", or with limits "cpu 8/12, machines 2/3"."""
    return ", ".join(
        f"{name} {amount_in_words(name, amounts.get(name, 0))}"
        + (f"/{amount_in_words(name, limits[name])}" if limits else "")
        for name in sorted(limits or amounts)
    )
