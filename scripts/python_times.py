"""Times the Python package beside torch.fft on a GPU: the host's cost of a call, and whole transforms.

It also times what the fused spectrogram of `examples` replaces, on as many seconds of sound as the argument says.
"""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial

import ptxfft
import ptxfft.torch
import torch
from torch_conv import median_ms


def host_us(call: Callable[[], object]) -> float:
    """The median over runs of 200 calls, which the GPU keeps up with."""
    times = []
    for _ in range(11):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(200):
            call()
        times.append((time.perf_counter() - start) / 200 * 1e6)
    return statistics.median(times)


def main() -> None:
    small = torch.randn(4, 256, device="cuda")
    for library in (ptxfft, ptxfft.torch, torch.fft):
        print(f"{library.__name__}.rfft on the host: {host_us(partial(library.rfft, small)):.1f} us")
    for length in (400, 1009, 1024, 48000, 1 << 20):
        x = torch.randn((1 << 26) // length, length, device="cuda")
        ours, theirs = (median_ms(partial(function, x)) for function in (ptxfft.rfft, torch.fft.rfft))
        print(f"rfft of {tuple(x.shape)}: {ours:.3f} ms, and {theirs:.3f} ms in torch.fft")

    sound, window = torch.randn(16000 * int(sys.argv[1]), device="cuda"), torch.hann_window(400, device="cuda")

    def spectrogram() -> torch.Tensor:
        return (
            torch.stft(sound, 400, 160, window=window, center=False, return_complex=True)
            .abs()
            .square_()
            .add_(1e-10)
            .log_()
        )

    print(f"torch.stft and log power: {median_ms(spectrogram):.3f} ms")


if __name__ == "__main__":
    main()
