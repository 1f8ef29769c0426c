"""What every model is held to at its published size, on generated weights."""

import json

import pytest
from modes import LEAST_PCC, flops_on_card

from tapetum import _native


@pytest.mark.slow
class FullSizeChecks:
    model_type: str

    @pytest.fixture
    def model(self, tmp_path):
        """A configuration that names only its type has the published sizes."""
        (tmp_path / "config.json").write_text(json.dumps({"model_type": self.model_type}))
        return tmp_path

    def run(self, model, command, *flags):
        """In this process, whose driver is the stand-in."""
        report = model / "report.json"
        words = [command, "-m", model, "--random-weights", "--device", "tenstorrent", *flags]
        assert _native.run_command([*map(str, words), "--quiet", "-o", str(report)], None) == 0
        return json.loads(report.read_text())

    @pytest.mark.parametrize("precision", ["fast", "accurate"])
    def test_the_mock_accepts_it(self, model, precision, p150):
        report = self.run(model, "perf", "--precision", precision, "--warmup", 0, "--iterations", 2)
        assert len(report["components"]) > 1

    def test_its_flops_are_on_the_card(self, model, record):
        assert record("FLOPs on the card", flops_on_card(model, "--random-weights")) >= 0.95

    def test_every_output_agrees(self, model, golden, monkeypatch, record):
        monkeypatch.setenv("TT_TRACE", "0")
        networks = self.run(model, "check", "--iterations", 0)["components"].values()
        outputs = [output for network in networks for output in network["outputs"].values()]
        record("least SQNR in dB", min(output["sqnr_db"] for output in outputs))
        # One number, such as a presence, has no correlation.
        correlations = [output["pcc"] for output in outputs if output["pcc"] is not None]
        assert record("least PCC", min(correlations)) >= LEAST_PCC
