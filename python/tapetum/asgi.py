"""`tapetum serve` as an ASGI app, for uvicorn and for tt-model's containers.

HF_MODEL=facebook/sam2.1-hiera-tiny python -m uvicorn --lifespan on tapetum.asgi:app
"""

import asyncio
import os
import sys
from collections.abc import Awaitable, Callable, MutableMapping
from itertools import zip_longest
from typing import Any
from urllib.parse import quote

from . import _native
from ._errors import Error

__all__ = ["App", "app"]

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]


class App:
    """Answers as `tapetum serve` does with the same `flags`, as in App("-m", "my-model").

    The model is loaded by the lifespan protocol. Without `-m` it is HF_MODEL.
    """

    def __init__(self, *flags: str) -> None:
        self._flags = flags
        self._server: _native.Server | None = None

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._live(receive, send)
        elif scope["type"] != "http":
            await send({"type": "websocket.close"})
        elif self._server is None:
            raise Error("the model is loaded at startup; run the server with --lifespan on")
        else:
            await _answer(self._server, scope, receive, send)

    async def _live(self, receive: Receive, send: Send) -> None:
        await receive()
        try:
            server = _native.Server([*_host_flags(self._flags), *self._flags])
            await asyncio.to_thread(server.load)
        except Error as error:
            await send({"type": "lifespan.startup.failed", "message": str(error)})
            return
        self._server = server
        await send({"type": "lifespan.startup.complete"})
        await receive()
        await asyncio.to_thread(server.drain)
        self._server = None
        await send({"type": "lifespan.shutdown.complete"})


def _host_flags(flags: tuple[str, ...]) -> list[str]:
    """Where uvicorn listens decides which Host headers are trusted, and ASGI does not say it."""
    if _host_among(list(flags)):
        return []
    host = _host_among(sys.argv) or os.environ.get("UVICORN_HOST")
    return ["--host", host] if host else []


def _host_among(words: list[str]) -> str | None:
    for word, following in zip_longest(words, words[1:]):
        name, equals, value = word.partition("=")
        if name == "--host":
            return value if equals else following
    return None


def _open_exchange(scope: Message) -> _native.Exchange:
    path: bytes = scope.get("raw_path") or quote(scope["path"]).encode()
    path = path.removeprefix(quote(scope.get("root_path", "")).encode()) or b"/"
    target = path + b"?" + scope["query_string"] if scope.get("query_string") else path
    headers = [(name.lower(), value) for name, value in scope["headers"]]
    peer = scope["client"][0] if scope.get("client") else ""
    return _native.Exchange(scope["method"], target, headers, peer)


async def _answer(server: _native.Server, scope: Message, receive: Receive, send: Send) -> None:
    exchange = _open_exchange(scope)
    length = dict(scope["headers"]).get(b"content-length", b"")
    declared = min(int(length), sys.maxsize) if length.isdigit() else 0
    answered = server.refuses(exchange, declared) or server.screens(exchange)
    chunks, size, more = [], 0, True
    while more and not answered:
        message = await receive()
        if message["type"] == "http.disconnect":
            return
        chunks.append(message.get("body", b""))
        size += len(chunks[-1])
        more = message.get("more_body", False)
        answered = server.refuses(exchange, size)
    if not answered:
        server.handle(exchange, b"".join(chunks))
        chunks.clear()
        await _wait_for_reply(exchange, receive)

    status, headers, body = exchange.response()
    headers = [(name.lower(), value) for name, value in headers]
    if status != 204:
        headers.append((b"content-length", b"%d" % len(body)))
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": b"" if scope["method"] == "HEAD" else body})


async def _wait_for_reply(exchange: _native.Exchange, receive: Receive) -> None:
    async def cancel_if_client_leaves() -> None:
        if (await receive())["type"] == "http.disconnect":
            exchange.cancel()

    loop = asyncio.get_running_loop()
    replied = asyncio.Event()
    loop.add_reader(exchange.fileno(), replied.set)
    watching = loop.create_task(cancel_if_client_leaves())
    try:
        await replied.wait()
    except asyncio.CancelledError:
        exchange.cancel()
        raise
    finally:
        loop.remove_reader(exchange.fileno())
        watching.cancel()


app = App()
