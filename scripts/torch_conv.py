"""Times torch.fft on the convolutions of a `ptxfft bench --json` report, and prints both sides as a table.

Usage: python scripts/torch_conv.py REPORT.json. Needs PyTorch, SciPy and the GPU that made the report.
"""

import json
import statistics
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import torch
from scipy.fft import next_fast_len

TYPES = {"f32": torch.float32, "bf16": torch.bfloat16}
REPEATS = 21


def convolve(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    """The causal convolution as long-convolution models write it, at the shortest fast length."""
    samples = x.shape[-1]
    padded = 2 * next_fast_len((samples + weight.shape[-1]) // 2, real=True)
    product = torch.fft.rfft(x.float(), padded) * torch.fft.rfft(weight.float(), padded, norm="forward")
    y: torch.Tensor = torch.fft.irfft(product, padded, norm="forward")
    return y[..., :samples].to(x.dtype)


def median_ms(call: Callable[[], object]) -> float:
    times = []
    for _ in range(REPEATS):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        call()
        start.record()
        call()
        end.record()
        end.synchronize()
        times.append(float(start.elapsed_time(end)))
    return statistics.median(times)


def measure(shape: list[int], dtype: str, backward: bool) -> tuple[float, int]:
    """The time of a case, and its peak memory beyond its inputs and results."""
    x = torch.randn(shape[:3], device="cuda", dtype=TYPES[dtype], requires_grad=backward)
    weight = torch.randn(shape[1], shape[3], device="cuda", dtype=x.dtype, requires_grad=backward)
    dy = torch.randn_like(x)

    def call() -> list[torch.Tensor]:
        y = convolve(x, weight)
        return [y, *torch.autograd.grad(y, (x, weight), dy)] if backward else [y]

    ms = median_ms(call)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    results = sum(result.nbytes for result in call())
    return ms, int(torch.cuda.max_memory_allocated() - before - results)


def main() -> None:
    ratios: dict[str, list[float]] = defaultdict(list)
    print("| Group | Shape | Type | Path | Ours ms | torch ms | x torch | x floor | Ours MB | torch MB | Error |")
    print("|---" * 11 + "|")
    for row in json.loads(Path(sys.argv[1]).read_text())["rows"]:
        if not row["group"].startswith("conv"):
            continue
        ms, extra_bytes = measure(row["shape"], row["dtype"], row["group"] == "conv_both")
        ours = row["ours_ms"]
        ratios[row["group"]].append(ms / ours)
        print(
            f"| {row['group']} | {row['shape']} | {row['dtype']} | {row['path']} | {ours:.3f} | {ms:.2f} "
            f"| {ms / ours:.2f} | {ours / row['floor_ms']:.2f} | {row['extra_bytes'] / 1e6:.0f} "
            f"| {extra_bytes / 1e6:.0f} | {row['error']:.1e} |"
        )
    for group, values in ratios.items():
        print(f"{group}: geometric mean {statistics.geometric_mean(values):.2f}, least {min(values):.2f}")


if __name__ == "__main__":
    main()
