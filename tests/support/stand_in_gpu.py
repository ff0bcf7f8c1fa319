"""CuPy and cuBLAS, played by NumPy, for machines with no GPU.

It tests how Values, tapes and optimisers handle arrays on a device. CUDA source never runs here.
"""

import ctypes
import sys
from types import SimpleNamespace

import numpy as np
from numpy.lib.stride_tricks import as_strided

from tinygrad_edu import ops
from tinygrad_edu.functions import devices


class Array(np.ndarray):
    @property
    def data(self):
        start = self.ctypes.data
        return SimpleNamespace(
            ptr=start, copy_from_host_async=lambda source, size: ctypes.memmove(start, source, size)
        )

    def set(self, host):
        assert (host.shape, host.dtype) == (self.shape, self.dtype)
        self[...] = host

    def take(self, index, axis):
        return on_device(super().take(index, axis))


def on_device(array):
    return np.asarray(array).view(Array)


def giving_arrays(function):
    return lambda *args: on_device(function(*args))


def elementwise_kernel(inputs, members, outputs):
    def run(*arrays):
        values = {term.serial: ops.settle(np.asarray(x)) for term, x in zip(inputs, arrays)}
        for term in members:
            operands = [
                values[x.serial] if x.serial in values else x.args[0] for x in term.operands
            ]
            with np.errstate(all="ignore"):
                values[term.serial] = term.op(*operands, *term.args[len(operands) :])
        shape = np.broadcast_shapes(*map(np.shape, arrays))
        results = (np.broadcast_to(values[term.serial], shape) for term in outputs)
        return [on_device(np.array(x, term.dtype, order="C")) for x, term in zip(results, outputs)]

    return run


def gemm(kind):
    def matrices(address, turned, rows, columns, line, between, count):
        assert line >= (columns if turned else rows)
        first = np.ctypeslib.as_array((kind * 1).from_address(address))
        steps = (between, line, 1) if turned else (between, 1, line)
        return as_strided(first, (count, rows, columns), np.multiply(steps, first.itemsize))

    @np.errstate(all="ignore")
    def multiply(_, a_turned, b_turned, m, n, k, one, a, a_line, a_step, b, b_line, b_step, *rest):
        zero, out, line, step, count = rest
        a = matrices(a, a_turned, m, k, a_line, a_step, count)
        b = matrices(b, b_turned, k, n, b_line, b_step, count)
        matrices(out, False, m, n, line, step, count)[...] = a @ b

    return multiply


@np.errstate(all="ignore")
def shield(a, b, incoming, out):
    out[...] = ops.back_matmul(np.asarray(a), np.asarray(b), int(incoming))


def transfer(addresses, chunks, outward, size):
    for array, offset, ours, count in chunks.tolist():
        theirs = int(addresses[array]) + offset
        ctypes.memmove(*((theirs, ours) if outward else (ours, theirs)), count)


def record(program):
    def launch():
        program._deliver.point_at(program._compute())
        program._deliver(program._received)

    return SimpleNamespace(launch=launch)


def install(patch):
    def nothing(*_):
        pass

    cupy = SimpleNamespace(
        ndarray=Array,
        empty=giving_arrays(np.empty),
        zeros=giving_arrays(np.zeros),
        broadcast_to=giving_arrays(np.broadcast_to),
        asnumpy=np.array,
        add=np.add,
        lib=SimpleNamespace(stride_tricks=SimpleNamespace(as_strided=giving_arrays(as_strided))),
        ElementwiseKernel=lambda *args, **_: {"shield_product": shield, "transfer": transfer}[
            args[3]
        ],
        cuda=SimpleNamespace(
            runtime=SimpleNamespace(deviceSynchronize=nothing),
            get_current_stream=lambda: SimpleNamespace(ptr=0),
        ),
    )
    cublas = SimpleNamespace(
        **dict.fromkeys(["create", "set_stream", "set_workspace"], nothing),
        sgemm_strided_batched=gemm(ctypes.c_float),
        dgemm_strided_batched=gemm(ctypes.c_double),
    )
    patch.setitem(sys.modules, "cupy", cupy)
    patch.setitem(sys.modules, "nvmath.bindings", SimpleNamespace(cublas=cublas))
    patch.setattr(devices, "_has_gpu", lambda: True)
    patch.setattr("tinygrad_edu.gpu.elementwise.kernel", elementwise_kernel)
    patch.setattr("tinygrad_edu.gpu.program.GraphProgram._record", record)
