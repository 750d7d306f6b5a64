from collections.abc import Sequence

VERSION: str

# An array is a DLPack capsule, a `Memory`, or the address and size of host memory. A queue is a stream and its scratch.
_Queue = tuple[int | None, object]

def current_gpu() -> int | None: ...
def driver_calls() -> list[tuple[str, int]]: ...

class Memory: ...

class Graph:
    def is_alive(self) -> bool: ...

class Device:
    def __init__(self, ordinal: int | None) -> None: ...
    @staticmethod
    def first_gpu() -> tuple[Device, int]: ...
    def allocate(self, bytes: int) -> Memory: ...
    def is_capturing(self, stream: int) -> bool: ...

class FftPlan:
    workspace_bytes: int
    retained_bytes: int
    def __init__(
        self, device: Device, is_double: bool, shape: Sequence[int], strides: Sequence[int], settings: object
    ) -> None: ...
    def run(self, queue: _Queue, input: object, output: object) -> Graph | None: ...

class ConvPlan:
    workspace_bytes: int
    workspace_bytes_with_reserve: int
    reserve_bytes: int
    retained_bytes: int
    def __init__(self, device: Device, settings: object) -> None: ...
    def run(
        self, queue: _Queue, inputs: Sequence[object], reserve: object, y: object, gradients: Sequence[object] | None
    ) -> Graph | None: ...

class NufftPlan:
    workspace_bytes: int
    points_bytes: int
    tolerance: float
    retained_bytes: int
    def __init__(self, device: Device, settings: object, count: int) -> None: ...
    def set_points(self, queue: _Queue, points: object, coordinates: object, is_double: bool) -> Graph | None: ...
    def execute(
        self, queue: _Queue, points: object, is_forward: bool, input: object, output: object
    ) -> Graph | None: ...
