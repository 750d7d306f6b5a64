"""A training step of two Hyena mixers, captured in a CUDA graph. Without a GPU it runs as it is."""

import torch
from harness import DEVICE, Step, compare, size
from models import Mixer, OurMixer, hyena_step


def captured(step: Step) -> Step:
    if DEVICE == "cpu":
        return step
    # Plans cannot be made during a capture.
    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = step()

    def replay() -> object:
        graph.replay()
        return results

    return replay


shape = size((8, 8192, 768), (2, 96, 4))
compare(hyena_step(OurMixer, *shape), hyena_step(Mixer, *shape), tolerance=5e-2, prepare=captured)
