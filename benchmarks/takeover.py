"""How long the standby takes to lead, from the signal that ends the leader."""

import signal
import statistics
import tempfile
import time
from itertools import count
from pathlib import Path

from nodepoolset.sandbox.sandbox import Sandbox
from tests.support.replica import leads

RUNS = 5


def main():
    with tempfile.TemporaryDirectory() as folder, Sandbox(Path(folder), operator=False) as sandbox:
        names = (f"replica-{number}" for number in count())

        def start():
            sandbox.start_service(name := next(names), "run", "--lease=default/lease")
            sandbox.wait_for_service(name)
            return name

        leader = start()
        sandbox.processes.wait_for("a leader", lambda: leads(sandbox, leader))
        for how in (signal.SIGTERM, signal.SIGKILL):
            times = []
            for _ in range(RUNS):
                standby = start()
                began = time.monotonic()
                sandbox.processes.stop(leader, how)
                sandbox.processes.wait_for("it", lambda name=standby: leads(sandbox, name))
                times.append(time.monotonic() - began)
                leader = standby
            spread = f"{min(times):.1f} to {max(times):.1f}"
            print(f"{how.name}: median {statistics.median(times):.1f} s ({spread})")


if __name__ == "__main__":
    main()
