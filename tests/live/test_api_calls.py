"""The limit on calls to one API server."""

import asyncio

from nodepoolset.cluster.api import MAX_CONCURRENT_CALLS


def test_a_burst_of_calls_waits_its_turn_but_the_leases_does_not(bare_site):
    plain, running, peaks = bare_site.api, [], []
    limited = plain.fenced(lambda: True)
    limited.on_request = lambda method: (running.append(method), peaks.append(len(running)))

    async def call():
        await limited.get("/version")
        running.pop()

    async def burst():
        calls = asyncio.gather(*(call() for _ in range(10 * MAX_CONCURRENT_CALLS)))
        await asyncio.sleep(0)
        await plain.get("/version")
        sent = len(peaks)
        await calls
        return sent

    assert bare_site.do(burst()) < len(peaks)
    assert max(peaks) == MAX_CONCURRENT_CALLS
