"""Two ways to run plans without a card. The package has neither, so neither can be a fallback."""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np

from tapetum import _tenstorrent

LEAST_PCC = 0.99
COMMAND = Path(__file__).resolve().parents[2] / "build/tapetum"


class StandIn(_tenstorrent.Driver):
    def __init__(self, library):
        super().__init__()
        self._library = library

    def obstacle(self):
        return ""

    def library(self):
        return self._library


@contextmanager
def using(library, trace):
    _tenstorrent.use(StandIn(library))
    try:
        with mock.patch.dict(os.environ, TT_TRACE=str(int(trace))):
            yield library
    finally:
        _tenstorrent.use(_tenstorrent.Driver())


def on_goldens(trace=True):
    """The device "tenstorrent" computes, with TT-NN's golden functions."""
    from golden import Golden

    return using(Golden(), trace)


class Watched:
    """Real TT-NN, which remembers the device that it opened."""

    def __getattr__(self, name):
        import ttnn

        return getattr(ttnn, name)

    def open_device(self, **options):
        self.device = self.__getattr__("open_device")(**options)
        return self.device

    def close_device(self, device):
        del self.device
        self.__getattr__("close_device")(device)

    @contextmanager
    def compiling_nothing(self):
        """What a trace asks of its calls. The mock itself crashes on traces."""
        self.device.set_program_cache_misses_allowed(False)
        try:
            yield
        finally:
            self.device.set_program_cache_misses_allowed(True)


def on_the_mock():
    """The device "tenstorrent" is real TT-NN's mock p150, which checks calls and returns zeros."""
    return using(Watched(), trace=False)


def pcc(actual, expected):
    """Pearson's correlation, the measure that Tenstorrent's own ports are held to."""
    assert np.shape(actual) == np.shape(expected)
    return np.corrcoef(np.ravel(actual), np.ravel(expected))[0, 1]


def analyze(model, *flags):
    command = [COMMAND, "analyze", "-m", model, "--device", "tenstorrent", "--json", *flags]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=True)
    (result,) = json.loads(done.stdout)["results"]
    return result


def flops_on_card(model, *flags):
    return analyze(model, *flags)["flops_on_device"]
