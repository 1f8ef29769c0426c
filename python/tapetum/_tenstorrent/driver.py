"""Finds and opens cards."""

import atexit
import os
import threading
import warnings
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from .._errors import ModelError, TapetumWarning
from .card import Card
from .stage import reason_for

DEVICE_FILES = Path("/dev/tenstorrent")
MOCK_VARIABLE = "TT_METAL_MOCK_CLUSTER_DESC_PATH"
# Convolutions and pooling keep their tables there, for every shape that they have met.
L1_SMALL_BYTES = 96 << 10
TRACE_BYTES = 1 << 30


class Driver:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._cards: dict[object, Card] = {}
        self._users: dict[Card, int] = {}

    def obstacle(self) -> str:
        """Why no card can be opened; empty if one can. It claims none, and imports nothing."""
        if find_spec("ttnn") is None:
            return (
                "TT-NN is not installed: pip install 'tapetum[tenstorrent]', "
                "with Python 3.10 or 3.12 on x86-64 Linux"
            )
        if os.environ.get(MOCK_VARIABLE):
            return f"{MOCK_VARIABLE} names a mock card, which computes nothing; unset it"
        if not any(DEVICE_FILES.glob("[0-9]*")):
            return f"there is no card in {DEVICE_FILES}; is the tt-kmd driver loaded?"
        return ""

    def library(self) -> Any:
        return import_module("ttnn")

    def open(self, options: dict[str, str], opened: object) -> Card:
        """Each call needs a `release`. The first to name a card decides how it is opened."""
        key = int(options["device_id"]) if opened is None else ("opened", id(opened))
        with self._lock:
            if key not in self._cards:
                ttnn = self.library()
                device, dispatch = (opened, None) if opened is not None else _claim(ttnn, options)
                self._cards[key] = Card(ttnn, device, dispatch, options["trace"] == "1")
                # After importing ttnn, so that this runs before its own handler.
                atexit.register(self._cards[key].close)
            card = self._cards[key]
            self._users[card] = self._users.get(card, 0) + 1
            return card

    def release(self, card: Card) -> None:
        with self._lock:
            self._users[card] -= 1
            if self._users[card] > 0:
                return
            del self._users[card]
            self._cards = {key: kept for key, kept in self._cards.items() if kept is not card}
            atexit.unregister(card.close)
            card.close()


def _claim(ttnn: Any, options: dict[str, str]) -> tuple[Any, str]:
    """Dispatching from Ethernet cores frees a column of others, where tt-metal can do it."""
    number, wanted = int(options["device_id"]), options["dispatch"]
    count = ttnn.GetNumAvailableDevices()
    if number >= count:
        raise ModelError(f"there is no Tenstorrent card {number}; this machine has {count}")

    def attempt(dispatch: str) -> tuple[Any, str]:
        cores = getattr(ttnn.DispatchCoreType, dispatch.upper())
        device = ttnn.open_device(
            device_id=number,
            l1_small_size=L1_SMALL_BYTES,
            trace_region_size=TRACE_BYTES if options["trace"] == "1" else 0,
            num_command_queues=int(options["num_command_queues"]),
            dispatch_core_config=ttnn.DispatchCoreConfig(cores),
        )
        return device, dispatch

    if wanted != "worker":
        try:
            return attempt("eth")
        except (RuntimeError, IndexError) as error:
            if wanted == "eth":
                message = f"eth dispatch failed, so worker dispatch is used: {reason_for(error)}"
                warnings.warn(message, TapetumWarning, stacklevel=2)
    try:
        return attempt("worker")
    except (RuntimeError, IndexError) as error:
        raise ModelError(f"cannot open Tenstorrent card {number}: {reason_for(error)}") from error
