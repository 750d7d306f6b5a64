"""Fits the planner's cost model to the times in benches/measurements, and rewrites its weights. It needs no GPU.

The first fit is to the times, above all to their differences within a case. The second also minimises the regret:
how much slower the recipe that the model would choose is than the fastest one measured.
"""

import argparse
import gzip
import json
import re
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

Floats = NDArray[np.floating[Any]]

ROOT = Path(__file__).parent.parent
WEIGHTS = ROOT / "fft-planner/src/cost/weights.rs"
WEIGHT = re.compile(r"^    (\w+): (\w+) = ([\d.e+-]+);$", re.MULTILINE)
RESOURCES = ["Issue", "Pipe", "L2", "Memory", "Latency", "Serial"]
# The weights are in cycles of an H100, whose copies move so many bytes.
CYCLES_PER_MS = 1.755e6
BYTES_PER_MS = 2.98e9


def recounted(path: Path) -> list[dict[str, Any]]:
    """A sweep's lines, with the counts that the model makes of each recipe today."""
    command = "cargo run --quiet --package fft-benches --features tuning --bin sweep -- --terms".split()
    text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    printed = subprocess.run(command, cwd=ROOT, input=text, stdout=subprocess.PIPE, check=True).stdout
    return [json.loads(line) for line in printed.splitlines()]


class Samples:
    """Timed recipes, each of one case and made of one or more launches."""

    def __init__(self, rows: list[dict[str, Any]]) -> None:
        self.terms, resources, cycles = zip(*WEIGHT.findall(WEIGHTS.read_text()), strict=True)
        self.start = np.log([float(number) for number in cycles])
        self.charges = np.array([[own == resource for resource in RESOURCES] for own in resources])
        self.recipe = np.array([index for index, row in enumerate(rows) for _ in row["launches"]])
        self.counts = np.zeros((len(self.recipe), len(self.terms)))
        columns = {name: column for column, name in enumerate(self.terms)}
        for counts, launch in zip(self.counts, (launch for row in rows for launch in row["launches"]), strict=True):
            for name, count in launch:
                counts[columns[name]] += count
        slowness = np.array([BYTES_PER_MS / row["bytes_per_ms"] for row in rows])
        self.counts[:, self.charges[:, RESOURCES.index("Memory")]] *= slowness[self.recipe, None]
        names = [f"{row['case']} at {row['bytes_per_ms']:.3g}" for row in rows]
        self.names, self.case = np.unique(names, return_inverse=True)
        self.log_ms = np.log([row["ms"] for row in rows])
        self.excess = self.above_least(self.log_ms)
        self.importance = np.maximum(np.exp(-4 * self.excess), 0.15)

    def above_least(self, values: Floats) -> Floats:
        least = np.full(len(self.names), np.inf)
        np.minimum.at(least, self.case, values)
        return np.asarray(values - least[self.case])

    def case_means(self, values: Floats, weights: Floats) -> Floats:
        return np.asarray(np.bincount(self.case, values * weights) / np.bincount(self.case, weights))

    def predict(self, log_weights: Floats) -> Floats:
        """The logarithm of each recipe's time, as `cost::cycles` estimates it."""
        totals = self.counts @ (np.exp(log_weights)[:, None] * self.charges)
        cycles = (np.square(np.square(totals[:, :-1]))).sum(axis=1) ** 0.25 + totals[:, -1]
        return np.asarray(np.log(np.bincount(self.recipe, cycles) / CYCLES_PER_MS))

    def misfit(self, predicted: Floats) -> Floats:
        error = predicted - self.log_ms
        return np.asarray((error - 0.75 * self.case_means(error, self.importance)[self.case]) * self.importance)

    def regret(self, predicted: Floats, softness: float) -> Floats:
        return self.case_means(self.excess, np.exp(-self.above_least(predicted) / softness))


def fit(samples: Samples, free: list[int]) -> Floats:
    """The logarithms of all the weights, after fitting those with these numbers."""
    start = samples.start
    spread = np.eye(len(start))[:, free]

    def residuals(changes: Floats, softness: float) -> Floats:
        predicted = samples.predict(start + spread @ changes)
        regret = samples.regret(predicted, softness) if softness else np.zeros(1)
        losses = 3 * np.sqrt(regret * (regret + 0.02) + 1e-9)
        return np.concatenate([0.4 * samples.misfit(predicted), losses, 0.2 * changes])

    changes = np.zeros(len(free))
    for softness in [0, 0.01, 0.004]:
        changes = least_squares(residuals, changes, args=[softness], loss="soft_l1", f_scale=0.1, max_nfev=40).x
    return np.asarray(start + spread @ changes)


def report(samples: Samples, log_weights: Floats, when: str) -> None:
    predicted = samples.predict(log_weights)
    regret = samples.regret(predicted, 1e-9)
    error = np.median(np.abs(predicted - samples.log_ms))
    print(f"{when}: mean regret {np.exp(regret.mean()):.3f}, median error of a time {np.expm1(error):.1%}; worst:")
    for case in np.argsort(-regret)[:6]:
        print(f"  {samples.names[case]}: {np.exp(regret[case]):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweeps", nargs="*", type=Path, help="output of `sweep`, in place of benches/measurements")
    parser.add_argument("--only", action="append", metavar="NAME", help="fit this weight, and keep the rest")
    parser.add_argument("--dry-run", action="store_true", help="report the fit, and leave the weights as they are")
    options = parser.parse_args()
    rows = [row for path in options.sweeps or (ROOT / "benches/measurements").glob("*.gz") for row in recounted(path)]
    samples = Samples([row for row in rows if row["label"] in ("choice", "other")])
    if unknown := set(options.only or []) - set(samples.terms):
        parser.error(f"there are no weights named {sorted(unknown)}")
    print(f"{len(samples.case)} recipes of {len(samples.names)} cases")
    report(samples, samples.start, "before")
    log_weights = fit(samples, [samples.terms.index(name) for name in options.only or samples.terms])
    report(samples, log_weights, "after")
    if not options.dry_run:
        fitted = dict(zip(samples.terms, np.exp(log_weights), strict=True))
        text = WEIGHT.sub(lambda line: f"    {line[1]}: {line[2]} = {fitted[line[1]]:.3e};", WEIGHTS.read_text())
        WEIGHTS.write_text(text)


if __name__ == "__main__":
    main()
