"""Times the Python package beside torch.fft on a GPU: the host's cost of a call, and whole transforms.

It also times what the fused spectrogram of `examples` replaces, on as many seconds of sound as the argument says.
"""

import statistics
import sys
import time
import timeit
from collections.abc import Callable, Sequence
from functools import partial

import ptxfft
import ptxfft.torch
import torch
from torch_conv import median_ms


def host_us(calls: Sequence[Callable[[], object]]) -> list[float]:
    """For each, the median over runs of 100 calls, which the GPU keeps up with. They take turns."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(21):
        for call, taken in zip(calls, times, strict=True):
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(100):
                call()
            taken.append((time.perf_counter() - start) / 100 * 1e6)
    return list(map(statistics.median, times))


def both_ways(function: Callable[[torch.Tensor], torch.Tensor], x: torch.Tensor, gradient: torch.Tensor) -> object:
    return torch.autograd.grad(function(x), x, gradient)


def small_calls() -> None:
    print("ptxfft.rfft: {:.1f} us".format(*host_us([partial(ptxfft.rfft, torch.randn(4, 256, device="cuda"))])))
    for name in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft", "fft2", "rfft2", "irfft2"):
        dtype = torch.float32 if name in ("rfft", "ihfft", "rfft2") else torch.complex64
        x = torch.randn(4, 129 if name in ("irfft", "hfft", "irfft2") else 256, dtype=dtype, device="cuda")
        pair = [getattr(library, name) for library in (ptxfft.torch, torch.fft)]
        times = host_us([partial(function, x) for function in pair])
        gradient = torch.ones_like(pair[0](x))
        times += host_us([partial(both_ways, function, x.requires_grad_(), gradient) for function in pair])
        print(name + ": {:.1f} us against torch.fft's {:.1f}; with backward {:.0f} against {:.0f}".format(*times))


def host_arrays() -> None:
    for shape in ((512, 1024), (1 << 14, 4096), (1 << 25,)):
        a = torch.randn(shape, dtype=torch.complex64)
        ways = (partial(ptxfft.fft, a.numpy()), partial(lambda a: torch.fft.fft(a.cuda()).cpu(), a))
        ours, theirs = (1e3 * min(timeit.repeat(way, number=1, repeat=5)) for way in ways)
        print(f"fft of {shape} on the host: {ours:.2f} ms, and {theirs:.2f} ms by way of torch.fft")


def main() -> None:
    small_calls()
    host_arrays()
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
