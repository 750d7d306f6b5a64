"""Every call that an earlier release took is still taken. signatures.txt has those of each public function."""

import inspect
import operator
from pathlib import Path

import ptxfft
import pytest

RELEASED = dict(line.split("(", 1) for line in (Path(__file__).parent / "signatures.txt").read_text().splitlines())


@pytest.mark.parametrize("name", RELEASED)
def test_released_calls_are_still_taken(name):
    if name.startswith("torch."):
        pytest.importorskip("ptxfft.torch")
    arguments = RELEASED[name].removesuffix(")")
    old = list(inspect.signature(eval(f"lambda {arguments}: None")).parameters.values())
    signature = inspect.signature(operator.attrgetter(name)(ptxfft))
    now = signature.parameters
    positional = [own.name for own in old if own.kind == own.POSITIONAL_OR_KEYWORD]
    assert [own.name for own in now.values() if own.kind == own.POSITIONAL_OR_KEYWORD][: len(positional)] == positional
    signature.bind(**{own.name: None for own in old if own.default is own.empty and own.kind != own.VAR_KEYWORD})
    for own in old:
        if own.kind == own.VAR_KEYWORD:
            assert any(new.kind == new.VAR_KEYWORD for new in now.values())
        else:
            assert own.default is own.empty or now[own.name].default == own.default, own
