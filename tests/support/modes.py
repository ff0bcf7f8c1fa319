"""Running one test body eagerly, and again under `jit`."""

import pytest

import tinygrad_edu as tg
from tinygrad_edu import compiler

needs_compiler = pytest.mark.skipif(not compiler.available(), reason="llvmlite is not installed")


def eagerly(function, *args):
    return function(*args)


def compiled(function, *args):
    step = tg.jit(function, force=True)
    result = step(*args)
    assert step.compiled_calls == 1
    return result


in_both_modes = pytest.mark.parametrize(
    "run", [eagerly, pytest.param(compiled, marks=needs_compiler)]
)
