"""What `status` prints for the gates that the live tests pass too quickly to see."""

import io

from rich.console import Console

from nodepoolset.api.resource import Stored
from nodepoolset.cli.view import render_status


def test_hooks_a_bake_and_a_refusal_are_shown_as_plain_text():
    run = {"token": "t", "point": "beforeDrain", "job": "ceph/noout", "subject": "s", "node": "n1"}
    run |= {"state": "Failed", "since": 0, "timeout": 1, "attempt": 2, "failure": "[red]\x1b[2J"}
    rollout = {"id": "i", "cause": "Update", "change": "c", "fromRevision": "r", "target": "t"}
    rollout |= {"since": 0, "bakedSeconds": 60, "bakingSince": 100}
    status = {
        "pools": [{"name": "a", "rollout": rollout, "ledger": {"hookRuns": [run]}}],
        "history": {"rollbackRefusal": "It has no entry 9"},
    }
    stored = Stored.model_validate({"metadata": {"name": "prod"}, "status": status})
    Console(file=(out := io.StringIO()), width=200).print(render_status(stored, 130))
    assert {
        "The last rollback request was refused: It has no entry 9",
        "baked for 1m30s",
        "hook beforeDrain ceph/noout for n1: Failed, attempt 2, last failure: [red][2J",
    } <= {line.strip() for line in out.getvalue().splitlines()}
