"""PyTorch operators with gradients, which work under `torch.compile`, autocast and CUDA graph capture."""

from ._conv import fft_causal_conv1d
from ._fft import fft, fft2, fftn, hfft, ifft, ifft2, ifftn, ihfft, irfft, irfft2, irfftn, rfft, rfft2, rfftn
from ._nufft import nufft_type1, nufft_type2

__all__ = [
    "fft",
    "fft2",
    "fft_causal_conv1d",
    "fftn",
    "hfft",
    "ifft",
    "ifft2",
    "ifftn",
    "ihfft",
    "irfft",
    "irfft2",
    "irfftn",
    "nufft_type1",
    "nufft_type2",
    "rfft",
    "rfft2",
    "rfftn",
]
