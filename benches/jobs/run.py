"""Runs whole jobs with ptxfft and with their peers, each in a process of its own and with empty disk caches."""

import argparse
import concurrent.futures
import contextlib
import dataclasses
import importlib
import io
import json
import multiprocessing
import os
import pathlib
import runpy
import sys
import tempfile
import traceback
from typing import Any

# Each job's target: the peer's time over ours.
TARGETS = {
    "hyena_large": 2.5,
    "hyena_small": 1,
    "hyena_graph": 1.6,
    "gated_channels_last": 3.5,
    "packed": 3,
    "new_length": 5,
    "decode": 3,
    "fno_small": 0.95,
    "fno_large": 2,
    "log_mel": 2.5,
    "stft_loss": 1.2,
    "cg_sense": 6,
    "frames": 2,
    "navier_stokes": 1.3,
    "neumann": 6,
    "new_records": 1,
    "in_place": 1.1,
    "long_prime": 2,
    "welch": 0.95,
    "jax": 1,
}
# A script of the job's own name would hide the library.
SCRIPTS = {"jax": "jax_array"}


def run_here(name: str, cache: str) -> tuple[str, dict[str, Any]]:
    os.environ |= {"PTXFFT_CACHE_DIR": f"{cache}/ours", "CUDA_CACHE_PATH": f"{cache}/driver", "PTXFFT_TUNING_FILE": ""}
    harness = importlib.import_module("harness")
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            runpy.run_path(str(pathlib.Path(__file__).with_name(f"{SCRIPTS.get(name, name)}.py")), run_name="__main__")
    except harness.Missing as missing:
        harness.outcome.missing = str(missing)
    except Exception as error:
        traceback.print_exc()
        harness.outcome.failure = f"{type(error).__name__}: {error}".splitlines()[0]
    device = harness.torch.cuda.get_device_name() if harness.DEVICE == "cuda" else "no GPU"
    return device + ", at toy sizes" * harness.IS_TOY, dataclasses.asdict(harness.outcome)


def describe(row: dict[str, Any]) -> str:
    def cell(value: float | None, form: str) -> str:
        return f"{'-' if value is None else format(value, form):>10}"

    ratio = row["peer_ms"] / row["ours_ms"] if row["peer_ms"] and row["ours_ms"] else None
    cells = [cell(row["ours_ms"], ".3f"), cell(row["peer_ms"], ".3f"), cell(ratio, ".3g"), cell(row["target"], "g")]
    cells += [cell(row["ours_mb"], ".0f"), cell(row["peer_mb"], ".0f"), cell(row["difference"], ".0e")]
    notes = [f"  {kind.upper()}: {row[kind]}" for kind in ("missing", "failure") if row[kind]]
    return f"{row['name']:20}" + "".join(cells + notes)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="JOB", help=f"by default all of: {', '.join(TARGETS)}")
    parser.add_argument("--json", action="store_true", help="print JSON, and the table on standard error")
    parser.add_argument("--toy", action="store_true", help="use tiny sizes, as a machine without a GPU always does")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in TARGETS]:
        parser.error(f"there is no job {unknown[0]!r}")
    if options.toy:
        os.environ["PTXFFT_TOY_JOBS"] = "1"
    # Importing these does not start CUDA, so every job's process can be forked with them loaded.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["torch", "torch._dynamo", "ptxfft.torch"])

    table, rows, device = sys.stderr if options.json else sys.stdout, [], None
    titles = ("ours ms", "peer ms", "ratio", "target", "ours MB", "peer MB", "differ by")
    print(" " * 20 + "".join(f"{title:>10}" for title in titles), file=table)
    for name in options.names or TARGETS:
        with tempfile.TemporaryDirectory() as cache, concurrent.futures.ProcessPoolExecutor(1, context) as process:
            device, outcome = process.submit(run_here, name, cache).result()
        rows.append({"group": "job", "name": name, **outcome, "target": TARGETS[name]})
        print(describe(rows[-1]), file=table, flush=True)
    print(json.dumps({"device": device, "rows": rows}, indent=1) if options.json else f"device: {device}")
    return int(any(row["failure"] for row in rows))


if __name__ == "__main__":
    sys.exit(main())
