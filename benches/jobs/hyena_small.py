"""A training step of two Hyena mixers on short sequences, where the host sets the pace."""

from harness import compare, size
from models import Mixer, OurMixer, hyena_step

shape = size((4, 1024, 256), (1, 40, 4))
compare(hyena_step(OurMixer, *shape), hyena_step(Mixer, *shape), tolerance=5e-2)
