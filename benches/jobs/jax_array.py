"""A 2D transform of a JAX array on the GPU."""

import os

import ptxfft
import torch
from harness import DEVICE, compare, library, noise, size

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
jnp, side = library("jax.numpy"), size(4096, 16)
image = jnp.asarray(noise(side, side, dtype=torch.complex64).cpu().numpy())

# A JAX array keeps its host copy, so each call makes a new array, as a program would have.
compare(
    lambda: jnp.asarray(ptxfft.fft2(image.copy(), keep_on_gpu=DEVICE == "cuda")).block_until_ready(),
    lambda: jnp.fft.fft2(image.copy()).block_until_ready(),
    tolerance=1e-5,
)
