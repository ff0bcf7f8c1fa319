"""Compile LLVM functions for this processor, and load them into this process."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm
from llvmlite import ir

from . import disk_cache
from .processor import processor

_loaded: dict[str, int] = {}


def _target() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    cpu, features, *_ = processor()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(cpu, features, opt=2, jit=True)


@cache
def _toolchain() -> tuple[Any, Any, bytes]:
    """The code generator, the loader, and a digest of all that machine code depends on."""
    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    # The runner reads Python's own objects, whose layout differs from one version to the next.
    versions = sys.version, llvmlite.__version__
    setting = repr((versions, llvm.get_process_triple(), processor())).encode()
    loader = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target())
    return _target(), loader, hashlib.sha256(b"".join([setting, *sources])).digest()


def load(identity: str, write: Callable[[ir.Module, str], None]) -> int:
    """The address of the function that `write(module, name)` defines, and `identity` identifies."""
    if identity not in _loaded:
        _, loader, version = _toolchain()
        name = "f" + hashlib.sha256(version + identity.encode()).hexdigest()[:40]
        if (code := disk_cache.read(name)) is None:
            code = _compile(write, name)
            disk_cache.write(name, code)
        loader.add_object_file(llvm.ObjectFileRef.from_data(code))
        loader.finalize_object()
        _loaded[identity] = loader.get_function_address(name)
    return _loaded[identity]


def _compile(write: Callable[[ir.Module, str], None], name: str) -> bytes:
    target = _toolchain()[0]
    written = ir.Module()
    written.triple, written.data_layout = target.triple, str(target.target_data)
    write(written, name)
    module = llvm.parse_assembly(str(written))
    module.verify()
    # The loops are already tiled and vectorised, so a few cheap passes are all that they need.
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_instruction_combine_pass()
    passes.add_simplify_cfg_pass()
    passes.run(module, llvm.create_pass_builder(target, llvm.create_pipeline_tuning_options()))
    return target.emit_object(module)
