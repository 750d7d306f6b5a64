"""A pipeline as plain data that an operator can take. `torch.compile` traces all of this but `work`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from .._arguments import OPPOSITE

WAVES = tuple(f"{name}{kind}" for name in ("dct", "dst") for kind in (1, 2, 3, 4))
PADDINGS = ("reflect", "constant", "replicate", "circular")


class Pipeline(NamedTuple):
    """`sizes` and `words` by the kind:

    - "wave": each axis's length; its wave, and "inverse", "orthogonalize" or "adjoint".
    - "filter": none; each axis's wave if it has one, and "adjoint".
    - "convolve" and "correlate": each axis's offset, and then each one's outputs.
    - "modes": each axis's extent in the result; "inverse", "adjoint".
    - "stft" and "add": the frame, the hop, the margin, and the frames or samples of the result; the padding,
      "onesided", "adjoint", and "magnitudes", "powers" or "complex" signals.
    - "gradient": those of a spectrogram, whose gradient is the operand; and "windowed" if a window follows that.
    """

    kind: str
    axes: tuple[int, ...]
    sizes: tuple[int, ...] = ()
    words: str = ""
    norm: str = "backward"

    def has(self, word: str) -> bool:
        return word in self.words.split()

    def toggled(self, *words: str) -> str:
        kept = [word for word in self.words.split() if word not in words]
        return " ".join(kept + [word for word in words if not self.has(word)])

    def opposite(self, kind: str, sizes: Sequence[int], *toggled: str) -> "Pipeline":
        """One in the other direction, which is scaled as much."""
        return Pipeline(kind, self.axes, tuple(sizes), self.toggled(*toggled), OPPOSITE[self.norm])

    def gives_complex(self, takes_complex: bool) -> bool:
        if self.kind == "stft":
            return not (self.has("magnitudes") or self.has("powers"))
        return self.has("complex") if self.kind == "add" else takes_complex != (self.kind == "modes")

    def output_shape(self, shape: Sequence[int], operand: Sequence[int] | None) -> tuple[int, ...]:
        if self.kind == "stft":
            return *shape[:-1], self.sizes[3], self.sizes[0] // 2 + 1 if self.has("onesided") else self.sizes[0]
        if self.kind == "add":
            return *shape[:-2], self.sizes[3]
        if self.kind == "gradient":
            return tuple(shape)
        result = list(shape)
        if self.kind in ("convolve", "correlate") and operand is not None:
            result = [other if own == 1 else own for own, other in zip(shape, operand, strict=True)]
        for axis, size in zip(reversed(self.axes), reversed(self.sizes), strict=False):
            result[axis] = size
        return tuple(result)

    def work(self, has_operand: bool) -> dict[str, Any]:
        """As the library reads it."""
        words, sizes, has = self.words.split(), self.sizes, self.has
        waves = [{"cosine" if word[1] == "c" else "sine": int(word[3])} for word in words if word in WAVES]
        shared = {"norm": self.norm, "is_adjoint": has("adjoint")}
        if self.kind == "wave":
            own = {
                "waves": waves,
                "lengths": sizes,
                "is_inverse": has("inverse"),
                "orthogonalize": has("orthogonalize"),
            }
            return {"Trigonometric": own | shared}
        if self.kind == "filter":
            return {"Filter": {"waves": waves or None, "is_adjoint": has("adjoint")}}
        if self.kind == "modes":
            return {"LowModes": {"extents": sizes} | shared}
        if self.kind in ("convolve", "correlate"):
            stretches = list(zip(sizes, sizes[len(self.axes) :], strict=False))
            return {"Convolution": {"is_correlation": self.kind == "correlate", "outputs": stretches}}
        result: object = next(
            (word.title() for word in words if word in ("magnitudes", "powers")), {"Spectra": sizes[3]}
        )
        if self.kind == "add":
            result = {"Signals": {"len": sizes[3], "is_complex": has("complex"), "has_gain": False}}
        if self.kind == "gradient":
            result, has_operand = {"Gradient": {"is_rooted": has("magnitudes")}}, has("windowed")
        framing = dict(zip(("frame", "hop", "margin"), sizes, strict=False))
        padding = next(word for word in words if word in PADDINGS)
        own = {"padding": padding, "is_onesided": has("onesided"), "has_window": has_operand, "result": result}
        return {"Stft": framing | own | shared}
