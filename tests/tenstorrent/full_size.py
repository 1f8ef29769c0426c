"""What every model is held to at its published size, on generated weights."""

import json

import pytest
from modes import LEAST_PCC, analyze, report_of

LEAST_SHARE = 0.95


def flops_on_card(model, *flags):
    """The share for each network as it really runs, since padding can cost the card a node."""
    timing = ("--warmup", 0, "--iterations", 1, "--op-tracing")
    shares = {}
    for role, network in report_of("perf", model, *flags, *timing)["components"].items():
        work = [(row["op"], row["flops"]) for row in network["operators"]]
        shares[role] = sum(f for op, f in work if op == "TT-NN") / sum(f for _, f in work)
    return shares


@pytest.mark.slow
class FullSizeChecks:
    model_type: str

    @pytest.fixture
    def made_up(self, tmp_path):
        """A configuration that names only its type has the published sizes."""
        (tmp_path / "config.json").write_text(json.dumps({"model_type": self.model_type}))
        return tmp_path, "--random-weights"

    @pytest.mark.parametrize("precision", ["fast", "accurate"])
    def test_the_mock_accepts_each_network(self, made_up, precision, p150, record):
        shares = flops_on_card(*made_up, "--precision", precision)
        assert p150.traceable_count >= len(shares) > 1
        assert record("least share of a network's FLOPs", min(shares.values())) >= LEAST_SHARE

    def test_its_flops_are_on_the_card(self, made_up, record):
        assert record("FLOPs on the card", analyze(*made_up)["flops_on_device"]) >= LEAST_SHARE

    def test_every_output_agrees(self, made_up, golden, monkeypatch, record):
        """By the command that will judge a real card."""
        monkeypatch.setenv("TT_TRACE", "0")
        report = report_of("check", *made_up, "--iterations", 0)
        outputs = {
            f"{role} {name}": output
            for role, network in report["components"].items()
            for name, output in network["outputs"].items()
        }
        record("least SQNR in dB", min(output["sqnr_db"] or 99 for output in outputs.values()))
        # One number, such as a presence, has no correlation.
        correlations = [output["pcc"] for output in outputs.values() if output["pcc"] is not None]
        record("least PCC", min(correlations))
        assert not {name: output for name, output in outputs.items() if not output["agrees"]}
        assert min(correlations) >= LEAST_PCC
