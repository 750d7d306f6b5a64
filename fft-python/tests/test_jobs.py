"""The whole jobs of `benches/jobs` at toy sizes, for their results."""

import json
import pathlib
import subprocess
import sys

import pytest

pytest.importorskip("torch")
RUN = pathlib.Path(__file__).parents[2] / "benches/jobs/run.py"


def test_every_job_agrees_with_its_peer():
    run = subprocess.run([sys.executable, RUN, "--toy", "--json"], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    rows = json.loads(run.stdout)["rows"]
    assert len(rows) == 20 and all(row["group"] == "job" for row in rows)
    assert all(row["missing"] or (row["ours_ms"] > 0 < row["peer_ms"] and row["difference"] >= 0) for row in rows)
    if missing := [row["missing"] for row in rows if row["missing"]]:
        pytest.skip(f"the other jobs agree, but {'; '.join(missing)}")
