"""A loopback relay in front of an API server, which a test can silence or cut."""

import asyncio
from contextlib import suppress
from urllib.parse import urlsplit

import yaml


class Proxy:
    def __init__(self, client, kubeconfig):
        self._client = client
        self._config = yaml.safe_load(kubeconfig.read_text())
        cluster = self._config["clusters"][0]["cluster"]
        self._port = urlsplit(cluster["server"]).port
        self._writers = set()
        self._silenced = set()
        self._open = True
        self._server = client.do(asyncio.start_server(self._relay, "127.0.0.1", 0))
        self.url = cluster["server"] = (
            f"https://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        )

    @property
    def kubeconfig(self):
        return yaml.safe_dump(self._config)

    def silence(self):
        """Today's connections stay open and carry nothing more. New ones work."""
        self._silenced = set(self._writers)

    def cut(self):
        """Ends today's connections. New ones get no answer."""
        self._open = False
        for writer in list(self._writers):
            self._client.loop.call_soon_threadsafe(writer.close)

    def mend(self):
        self.cut()
        self._open = True

    def close(self):
        self.cut()
        self._client.loop.call_soon_threadsafe(self._server.close)

    async def _relay(self, reader, writer):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self._port)
        self._writers |= {writer, to_server}
        if not self._open:
            self._silenced |= {writer, to_server}
        await asyncio.gather(self._pump(reader, to_server), self._pump(from_server, writer))

    async def _pump(self, reader, writer):
        with suppress(OSError):
            while data := await reader.read(65536):
                if writer not in self._silenced:
                    writer.write(data)
        if writer not in self._silenced:
            self._writers.discard(writer)
            writer.close()
