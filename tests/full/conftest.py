"""Fixtures of the full tier: tests against outside oracles and real data."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def build_dir():
    return Path(os.environ.get("TAPETUM_BUILD_DIR") or ROOT / "build").resolve()


@pytest.fixture(scope="session")
def tapetum(build_dir):
    """Runs the command. `env` adds variables; a value of None removes one."""
    binary = build_dir / "tapetum"
    if not binary.is_file():
        pytest.fail(f"{binary} is missing; run scripts/build", pytrace=False)

    def run(*args, env=None, check=True, cwd=None):
        variables = {**os.environ, **(env or {})}
        done = subprocess.run(
            [binary, *map(str, args)],
            env={name: str(value) for name, value in variables.items() if value is not None},
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=900,
            check=False,
        )
        if check:
            assert done.returncode == 0, f"{done.args} exited {done.returncode}:\n{done.stderr}"
        return done

    return run


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs ../shared/data, real photos and labels that we may not redistribute")
    return folder
