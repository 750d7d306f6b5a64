"""Times what a new size costs on a GPU: the first result beside cuFFT's, and a loop of shapes that never repeat.

It uses a new cache on disk, and then runs again in a second process to find that warm.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial

import ptxfft
import torch

LENGTHS = (1000, 1009, 48_000, 100_003, 786_432, 1_048_573)


def wall_ms(call: Callable[[], object]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    call()
    torch.cuda.synchronize()
    return 1e3 * (time.perf_counter() - start)


def compilations() -> int:
    return dict(ptxfft._native.driver_calls())["cuLinkComplete"]


def planned(x: torch.Tensor, kernels: str) -> object:
    return ptxfft.FftPlan("fft", x.shape, x.dtype, kernels=kernels)(x)


def first_results() -> None:
    signals = [torch.randn(length, dtype=torch.complex64, device="cuda") for length in (777, *LENGTHS, 67_108_859)]
    first = [wall_ms(partial(library.fft, signals[0])) for library in (ptxfft, torch.fft)]
    print(f"the process's first call: {first[0]:.1f} ms, and {first[1]:.1f} ms in torch.fft")
    for x in signals[1:]:
        times = [wall_ms(partial(planned, x, kernels)) for kernels in ("general", "specialised")]
        times.append(wall_ms(partial(torch.fft.fft, x)))
        print(f"{len(x):>9}: " + "general {:.2f} ms, specialised {:.1f} ms, torch.fft {:.2f} ms".format(*times))


def random_shapes() -> None:
    draw = random.Random(0)
    values = torch.randn(1 << 24, device="cuda")
    before, times = compilations(), []
    for _ in range(1000):
        batch, length = draw.randint(1, 16), int(2 ** draw.uniform(3, 20))
        times.append(wall_ms(partial(ptxfft.rfft, values[: batch * length].view(batch, length))))
    times.sort()
    print(f"1,000 random shapes: {compilations() - before} compilations, {sum(times):.0f} ms in all")
    print(f"median {times[500]:.2f} ms, 95th percentile {times[950]:.2f} ms")


def main() -> None:
    if len(sys.argv) > 1:
        first_results()
        if sys.argv[1] == "cold":
            random_shapes()
        return
    with tempfile.TemporaryDirectory() as cache:
        variables = {**os.environ, "PTXFFT_CACHE_DIR": f"{cache}/ours", "CUDA_CACHE_PATH": f"{cache}/driver"}
        for state in ("cold", "warm"):
            print(f"with {state} caches on disk", flush=True)
            subprocess.run([sys.executable, __file__, state], env=variables, check=True)


if __name__ == "__main__":
    main()
