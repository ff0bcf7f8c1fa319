"""What the compiler needs to know of this machine."""

import os
from functools import cache
from typing import NamedTuple

import llvmlite.binding as llvm


class Processor(NamedTuple):
    name: str
    features: str
    vector_bytes: int
    registers: int


@cache
def processor() -> Processor:
    """This processor, or the older one that TINYGRAD_EDU_CPU names, for testing other widths."""
    older = {"x86-64": (16, 16), "x86-64-v2": (16, 16), "x86-64-v3": (32, 16)}
    if name := os.environ.get("TINYGRAD_EDU_CPU"):
        if name not in older:
            raise ValueError(f"TINYGRAD_EDU_CPU must be one of {list(older)}, but is {name!r}")
        return Processor(name, "", *older[name])
    features = llvm.get_host_cpu_features()
    if features.get("avx512f"):
        sizes = (64, 32)
    elif features.get("avx"):
        sizes = (32, 16)
    else:
        sizes = (16, 16 if features.get("sse2") else 32)
    return Processor(llvm.get_host_cpu_name(), features.flatten(), *sizes)


@cache
def thread_count() -> int:
    for variable in ("TINYGRAD_EDU_THREADS", "OMP_NUM_THREADS"):
        if (setting := os.environ.get(variable, "")).isdecimal():
            return min(max(int(setting), 1), 64)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, 8)  # beyond that, laptop-sized kernels are too short to split
