"""Callers that stop reading, or read slowly. What they cost in memory is in the benchmark."""

import asyncio
import contextlib
import signal
import socket
import sys

import aiohttp
import pytest
import uvloop
from starlette.responses import Response, StreamingResponse

from kueue_board.web import connection, long_requests, server
from kueue_board.web.long_requests import LongRequests
from tests.support.certificates import Authority

BODY = bytes(range(256)) * 2**14


class Site:
    """A real server where a caller's share is two slots, for a short reply, a long one and a streamed one."""

    def __init__(self, authority=None):
        self.certificate = server.Certificate(*authority.serving()) if authority else None
        self.trust = authority.trust() if authority else None
        self.under_way = self.most_under_way = 0

    async def app(self, scope, receive, send):
        async def chunks():
            for start in range(0, len(BODY), 2**20):
                yield BODY[start : start + 2**20]

        replies = {"/short": Response(b"ok"), "/whole": Response(BODY), "/streamed": StreamingResponse(chunks())}

        if scope["path"] == "/scrape":
            await long_requests.wait_for_slot(long_requests.Activity.SCRAPE)
            replies["/scrape"] = replies["/streamed"]

        async def counting(message):
            await send(message)
            if "status" in message:
                begun.append(True)
                self.under_way += 1
                self.most_under_way = max(self.most_under_way, self.under_way)

        begun = []
        try:
            await replies[scope["path"]](scope, receive, counting)
        finally:
            self.under_way -= len(begun)

    async def stall(self, path):
        client = socket.socket()
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**16)
        client.connect(self.address)
        tls = {"ssl": self.trust, "server_hostname": "127.0.0.1"} if self.trust else {}
        reader, writer = await asyncio.open_connection(sock=client, **tls)
        writer.write(b"GET %s HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n" % path.encode())
        self.stack.callback(lambda: writer.transport.abort())
        return reader

    async def get(self, path):
        async with self.session.get(server.address_of(self.listener, bool(self.trust)) + path) as reply:
            return reply.status, await reply.read()

    async def until(self, under_way):
        while self.under_way != under_way:  # noqa: ASYNC110
            await asyncio.sleep(0.01)

    def run(self, scenario):
        async def stop(serving):
            handlers[signal.SIGTERM](signal.SIGTERM, None)
            await serving

        async def main():
            serving = asyncio.create_task(server.run_server(LongRequests(self.app), self.listener, self.certificate))
            async with asyncio.timeout(30), contextlib.AsyncExitStack() as self.stack:
                self.stack.push_async_callback(stop, serving)
                connector = aiohttp.TCPConnector(ssl=self.trust or False)
                self.session = await self.stack.enter_async_context(aiohttp.ClientSession(connector=connector))
                await scenario(self)

        handlers = {}
        with server.listen("127.0.0.1", 0) as self.listener, pytest.MonkeyPatch.context() as patch:
            patch.setattr(signal, "signal", handlers.__setitem__)
            patch.setattr(signal, "raise_signal", lambda _: None)
            self.address = self.listener.getsockname()
            uvloop.run(main())


@pytest.fixture(autouse=True)
def _quickly(monkeypatch):
    monkeypatch.setattr(long_requests, "SLOTS", dict.fromkeys(long_requests.Activity, 4))
    monkeypatch.setattr(connection, "_STALL_CHECK_SECONDS", 0.05)
    monkeypatch.setattr(connection, "STALLED_SECONDS", 600)
    monkeypatch.setattr(connection, "_STALLED_SECONDS_IF_SCRAPES_WAIT", 600)


async def received(reader, pause=0.0) -> int:
    size = 0
    with contextlib.suppress(ConnectionError):
        while piece := await reader.read(2**16):
            size += len(piece)
            await asyncio.sleep(pause)
    return size


@pytest.mark.parametrize("path", ["/whole", "/streamed"])
@pytest.mark.parametrize("tls", [False, True], ids=["http", "https"])
def test_a_reader_that_has_stopped_is_dropped_and_a_slow_one_is_not(path, tls, monkeypatch, tmp_path):
    monkeypatch.setattr(connection, "STALLED_SECONDS", 0.4)

    async def scenario(site):
        stalled, slow = await site.stall(path), await site.stall(path)
        assert await received(slow, pause=0.01) > len(BODY)
        await site.until(under_way=0)
        assert await received(stalled) < len(BODY)

    Site(Authority(tmp_path) if tls else None).run(scenario)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells what a socket has yet to send")
@pytest.mark.parametrize("tls", [False, True], ids=["http", "https"])
def test_a_steady_reader_is_kept_though_it_frees_little_of_the_send_buffer(tls, monkeypatch, tmp_path):
    monkeypatch.setattr(connection, "STALLED_SECONDS", 0.6)
    monkeypatch.setattr(connection, "_STALLED_SECONDS_IF_SCRAPES_WAIT", 0.6)

    async def scenario(site):
        with socket.socket() as plain:
            plain.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            plain.settimeout(20)
            plain.connect(site.address)
            client = plain
            if tls:
                client = await asyncio.to_thread(site.trust.wrap_socket, plain, server_hostname="127.0.0.1")
            site.stack.callback(client.close)
            client.sendall(b"GET /whole HTTP/1.1\r\nHost: localhost\r\n\r\n")
            await site.until(under_way=1)
            await site.stall("/whole")
            await site.until(under_way=2)
            await site.stall("/whole")  # It waits for a slot, which is no reason to drop a reader.
            for _ in range(30):
                assert await asyncio.to_thread(client.recv, 4096)
                await asyncio.sleep(0.05)

    Site(Authority(tmp_path) if tls else None).run(scenario)


def test_a_stalled_scrape_gives_way_to_the_next(monkeypatch):
    monkeypatch.setattr(connection, "_STALLED_SECONDS_IF_SCRAPES_WAIT", 0.4)

    async def scenario(site):
        for _ in range(2):
            await site.stall("/scrape")
        await site.until(under_way=2)
        assert await site.get("/scrape") == (200, BODY)

    Site().run(scenario)


def test_stalled_readers_give_way_to_one_that_reads(monkeypatch):
    monkeypatch.setattr(connection, "STALLED_SECONDS", 0.4)

    async def scenario(site):
        for path in ["/whole", "/streamed"] * 4:
            await site.stall(path)
        await site.until(under_way=2)
        assert await site.get("/streamed") == (200, BODY)
        assert site.most_under_way == 2

    Site().run(scenario)


def test_a_short_request_does_not_wait_and_a_long_one_not_for_ever(monkeypatch):
    monkeypatch.setattr(long_requests, "WAIT_SECONDS", 0.1)

    async def scenario(site):
        readers = [await site.stall("/whole") for _ in range(2)]
        await site.until(under_way=2)
        assert await site.get("/short") == (200, b"ok")
        status, body = await site.get("/whole")
        assert (status, b"too many long replies" in body) == (503, True)
        assert all(size > len(BODY) for size in await asyncio.gather(*map(received, readers)))
        assert await site.get("/whole") == (200, BODY)

    Site().run(scenario)


def test_more_readers_than_slots_all_get_their_whole_replies():
    async def scenario(site):
        assert set(await asyncio.gather(*map(site.get, ["/whole", "/streamed"] * 4))) == {(200, BODY)}

    Site().run(scenario)
