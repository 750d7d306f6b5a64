"""Cold: records that each have a new length, to their spectra and back."""

import random
from functools import partial
from typing import Any

import ptxfft
from harness import Array, compare_cold, cupy_noise, library, size

records, span = size((10, range(100_000, 400_001)), (2, range(100, 400)))
calls = [(cupy_noise(length),) for length in random.Random(0).sample(span, 1 + records)]


def there_and_back(fft: Any, record: Array) -> object:
    spectrum = fft.rfft(record)
    return spectrum, fft.irfft(spectrum, len(record))


compare_cold(partial(there_and_back, ptxfft), partial(there_and_back, library("cupy").fft), 1e-5, calls, sum)
