"""Schemathesis makes requests from the server's own description, and holds the replies to it."""

import subprocess
import sys

from serving import serve

# A schema cannot say that base64 must hold an image, or that a point must lie inside it, so a
# request that fits the schema may still be told 400. Every other check is on.
CONFIGURATION = """
[checks.positive_data_acceptance]
expected-statuses = ["2xx", "400", "404"]
"""


def test_schemathesis_finds_nothing(build_dir, models, tmp_path):
    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION)
    arguments = ["-m", models.checkpoint, f"--named=points={models.point_only}"]
    with serve(build_dir, *arguments, env={"TAPETUM_API_KEY": "key"}) as server:
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
        options = ["--checks=all", "--max-examples=10", "--seed=1", "--no-color"]
        # The first model's routes are also at the root.
        options += ["--exclude-path-regex=^/models/(miniature|points/label-studio)/"]
        done = subprocess.run(
            [*command, *options, "--header=Authorization: Bearer key"],
            cwd=tmp_path,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
    assert done.returncode == 0, done.stdout + done.stderr
    for route in ["/predict", "/embed", "/models/points/predict"]:
        assert any(f"method=POST path={route} status=200" in line for line in server.log), route
