"""Two ways to run plans without a card. The package has neither, so neither can be a fallback."""

import json
import os
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock
from weakref import WeakSet

import numpy as np

from tapetum import _native, _tenstorrent
from tapetum._tenstorrent.stage import Stage

LEAST_PCC = 0.99
TRANSFERS = {
    "Tensor::cpu",
    "Tensor::to_device",
    "tt::tt_metal::copy_to_device",
    "tt::tt_metal::copy_to_host",
}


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

    def __init__(self):
        self.traceable, self.traceable_count = WeakSet(), 0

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
        before = self.device.num_program_cache_entries()
        yield
        assert self.device.num_program_cache_entries() == before

    @contextmanager
    def as_in_a_trace(self):
        """The mock crashes on traces, so this refuses what they do: new programs and transfers."""
        # Its Python wrapper would also print every argument.
        from ttnn._ttnn import graph

        self.device.set_program_cache_misses_allowed(False)
        graph.begin_graph_capture(graph.RunMode.NORMAL)
        try:
            yield
        finally:
            events = graph.end_graph_capture()
            self.device.set_program_cache_misses_allowed(True)
        calls = [e["params"]["name"] for e in events if e["node_type"] == "function_start"]
        transfers = [calls[i : i + 4] for i, name in enumerate(calls) if name in TRANSFERS]
        assert not transfers, f"a plan needs the host {len(transfers)} times, as in {transfers[0]}"


@contextmanager
def on_the_mock():
    """The device "tenstorrent" is real TT-NN's mock p150, which checks calls and returns zeros.

    A plan's second run, which a card would capture, is held to a trace's rules.
    """
    library, issue = Watched(), Stage.issue

    def issue_watched(stage):
        if not stage.has_run or stage in library.traceable:
            return issue(stage)
        with library.as_in_a_trace():
            outputs = issue(stage)
        library.traceable.add(stage)
        library.traceable_count += 1
        return outputs

    with mock.patch.object(Stage, "issue", issue_watched), using(library, trace=False):
        yield library


def pcc(actual, expected):
    """Pearson's correlation, the measure that Tenstorrent's own ports are held to."""
    assert np.shape(actual) == np.shape(expected)
    return np.corrcoef(np.ravel(actual), np.ravel(expected))[0, 1]


def report_of(command, model, *flags):
    """Runs in this process, whose driver may be a stand-in."""
    with TemporaryDirectory() as folder:
        report = Path(folder) / "report.json"
        words = [command, "-m", model, "--device", "tenstorrent", *flags, "--quiet", "-o", report]
        code = _native.run_command([*map(str, words)], None)
        assert report.exists(), f"it left no report, and exit code {code}"
        return json.loads(report.read_text())


def analyze(model, *flags):
    (result,) = report_of("analyze", model, *flags)["results"]
    return result
