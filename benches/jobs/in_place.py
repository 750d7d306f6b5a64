"""A large volume transformed where it is."""

import ptxfft
import torch
from harness import compare, cupy_noise, library, size

side = size(512, 8)
volume = cupy_noise(side, side, side, dtype=torch.complex128)
twin = volume.copy()
compare(
    lambda: ptxfft.fftn(volume, out=volume),
    lambda: library("cupyx.scipy.fft").fftn(twin, overwrite_x=True),
    tolerance=1e-14,
)
