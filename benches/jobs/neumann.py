"""Poisson's equation with Neumann walls. ptxfft has no cosine transform, so it solves the mirrored box."""

import ptxfft
import torch
from harness import Array, compare, cupy_noise, library, size

xp, side = library("cupy"), size(256, 6)
source = cupy_noise(side, side, side, dtype=torch.float64)


def inverse_laplacian(*counts: int) -> Array:
    x, y, z = (2 * xp.cos(xp.pi * xp.arange(count) / side) - 2 for count in counts)
    eigenvalues = x[:, None, None] + y[:, None] + z
    eigenvalues[0, 0, 0] = xp.inf
    return 1 / eigenvalues


for_mirrored, for_cosines = inverse_laplacian(2 * side, 2 * side, side + 1), inverse_laplacian(side, side, side)


def ours() -> Array:
    mirrored = source
    for axis in (2, 1, 0):
        mirrored = xp.concatenate([mirrored, xp.flip(mirrored, axis)], axis)
    return ptxfft.irfftn(ptxfft.rfftn(mirrored) * for_mirrored)[:side, :side, :side]


def peer() -> Array:
    fft = library("cupyx.scipy.fft")
    return fft.idctn(fft.dctn(source) * for_cosines)


compare(ours, peer, tolerance=1e-11)
