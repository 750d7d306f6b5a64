"""A transform of a long prime length and its inverse, over and over."""

import ptxfft
import torch
from harness import compare, noise, size

x = noise(size(8_000_009, 1009), dtype=torch.complex64)
compare(lambda: ptxfft.ifft(ptxfft.fft(x)), lambda: torch.fft.ifft(torch.fft.fft(x)), tolerance=1e-5)
