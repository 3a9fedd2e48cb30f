"""What plan --compare says of spareCapacity."""

import pytest
from rich.console import Console

from nodepoolset.cli.plan_view import parts_of
from tests.plugin.cluster_items import Items


def cluster(cpu):
    items = Items(*["z1"] * 12)
    for node in items.nodes:
        name = node["metadata"]["name"]
        items.run(f"app-{name}", name, name, kind="ReplicaSet", cpu=cpu)
    return items


def spare(**settings):
    return {"rollingUpdate": {"spareCapacity": settings}}


def text_of(found):
    console = Console(width=100)
    with console.capture() as captured:
        console.print(*parts_of(found), sep="\n")
    return " ".join(captured.get().split())


@pytest.mark.parametrize(
    ("strategy", "in_file"), [(None, False), (spare(maxUnavailable=0), False), (spare(), True)]
)
def test_the_saving_and_its_price_are_shown_whether_or_not_the_file_has_it(strategy, in_file):
    found = cluster("1").plan(compare=True, strategy=strategy)
    saving = found.spare_capacity
    assert (saving.in_file, saving.on if in_file else saving.off) == (in_file, found.forecast)
    assert saving.seconds_saved == saving.off.seconds - saving.on.seconds > saving.off.seconds / 3
    assert saving.on.peak_extra_machines == saving.off.peak_extra_machines == 1
    wire = found.to_wire()["spareCapacity"]
    assert wire["off"]["lowestCapacity"] == {"nodes": 12, "nodesBefore": 12, "percent": 100}
    assert wire["on"]["lowestCapacity"] == {"nodes": 9, "nodesBefore": 12, "percent": 75}
    text = text_of(found)
    assert "9 of 12 (75%)" in text
    assert ("spareCapacity saves about" if in_file else "would save about") in text
    assert ("on (the file's)" if in_file else "off (the file's)") in text


def test_the_limit_in_the_file_is_the_one_that_is_compared():
    saving = cluster("1").plan(compare=True, strategy=spare(maxUnavailable=1)).spare_capacity
    assert (saving.off.lowest_capacity.nodes, saving.on.lowest_capacity.nodes) == (12, 11)


def test_full_nodes_save_nothing():
    found = cluster("1800m").plan(compare=True)
    assert found.spare_capacity.seconds_saved == 0
    assert "would save no time" in text_of(found)


def test_it_is_compared_only_on_request_and_if_nodes_are_replaced():
    items = Items("z1", "z1")
    assert items.plan().spare_capacity is None
    assert items.plan(compare=True, image="v1", replicas=3).spare_capacity is None
