"""A training step of two Hyena mixers on long sequences."""

from harness import compare, size
from models import Mixer, OurMixer, hyena_step

shape = size((8, 8192, 768), (2, 96, 4))
compare(hyena_step(OurMixer, *shape), hyena_step(Mixer, *shape), tolerance=5e-2)
