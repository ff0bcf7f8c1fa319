"""Every row of the table on the GPU: against finite differences there, and against the CPU."""

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.support import checks
from tests.support.modes import needs_compiler
from tests.support.table import all_rows

EXAMPLES = 12 if tg.cuda.is_available() else 2
each_row = pytest.mark.parametrize("row", all_rows(), ids=lambda row: row.name)
on_cpu = checks.as_values


def on_gpu(arrays, tracked=True):
    return [tg.Value(x.cuda(), x.requires_grad) for x in on_cpu(arrays, tracked)]


def outcome(call, values, run=checks.backward):
    return [*run(call, values), *checks.gradients_of(values)]


@each_row
def test_gradients(row, monkeypatch):
    monkeypatch.setattr(checks, "as_values", on_gpu)
    for call in row.examples(12)[:EXAMPLES]:
        checks.check_first_order(call)
        checks.check_second_order(call)
        checks.check_float32(call)
        checks.assert_close(outcome(call, on_gpu(call.inputs)), outcome(call, on_cpu(call.inputs)))
        narrow = checks.in_float32(call.inputs)
        checks.assert_close(outcome(call, on_gpu(narrow)), outcome(call, on_cpu(narrow)), 1e-3)


@needs_compiler
@each_row
def test_replayed_on_new_numbers(row):
    for call in row.examples(12)[: EXAMPLES // 2]:
        step = tg.jit(checks.backward, force=True)
        for scale in (1, 0.999, 0.998):  # run, then record, then replay
            inputs = [
                np.asarray(x * scale) if x.ndim and not is_exact(x) else x for x in call.inputs
            ]
            expected = outcome(call, on_cpu(inputs))
            checks.assert_close(outcome(call, on_gpu(inputs), step), expected)


def is_exact(x):
    """Labels and the like, which must stay as they are."""
    return not checks.is_float(x) or np.array_equal(x, x.round())
