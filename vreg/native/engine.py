"""LLVM: the host target, optimisation, and loading object code into this process."""

import functools
import os
import weakref
from collections.abc import Sequence

import llvmlite.binding as llvm

# LLVM's context is not thread-safe. Hold the lock from the making of an LLVM object to its last reference.
from vreg.native.lock import LOCK, allow_interrupt


@functools.cache
@LOCK
def host() -> tuple[str, str]:
    """The CPU name and features to compile for. Numba's two environment variables override them."""
    name = os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()
    detected = "" if name == "generic" else llvm.get_host_cpu_features().flatten()
    return name, os.environ.get("NUMBA_CPU_FEATURES", detected)


def has_feature(feature: str) -> bool:
    return f"+{feature}" in host()[1].split(",")


def _new_machine(effort: int) -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    name, features = host()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(name, features, effort, codemodel="jitdefault", jit=True)


_machine = functools.cache(_new_machine)


def pass_builder() -> llvm.PassBuilder:
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_vectorization = tuning.slp_vectorization = tuning.loop_unrolling = False
    return llvm.create_pass_builder(_machine(2), tuning)


def _parse(source: str, machine: llvm.TargetMachine) -> llvm.ModuleRef:
    allow_interrupt()
    module = llvm.parse_assembly(source)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    return module


@LOCK
def optimize(source: str) -> llvm.ModuleRef:
    """The optimised module for the IR text `source`."""
    module = _parse(source, _machine(2))
    passes = pass_builder()
    passes.getModulePassManager().run(module, passes)
    allow_interrupt()
    return module


@LOCK
def emit_object(module: llvm.ModuleRef) -> bytes:
    return _machine(2).emit_object(module)


@LOCK
def object_code(source: str, is_hot: bool) -> bytes:
    """Cold code is not optimised, and has LLVM's quick choice of instructions and registers."""
    if is_hot:
        return emit_object(optimize(source))
    return _machine(0).emit_object(_parse(source, _machine(0)))


def _new_engine() -> llvm.ExecutionEngine:
    empty = llvm.parse_assembly("")
    engine = llvm.create_mcjit_compiler(empty, _new_machine(0))
    engine.remove_module(empty)  # or the engine would set up a code generator for it
    return engine


_lasting_engine = functools.cache(_new_engine)


def _link(code: bytes, engine: llvm.ExecutionEngine) -> llvm.ExecutionEngine:
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine


class _Lease:
    """An `int` cannot be watched by a weak reference, but its attribute can."""

    def __init__(self, engine: llvm.ExecutionEngine) -> None:
        self.engine = engine
        self.kept: object = None  # lives as long as the code does


class Address(int):
    """The address of loaded code, which stays loaded for as long as this very object lives."""

    lease: _Lease

    @LOCK
    def find(self, symbol: str) -> int:
        """The address of another function or variable of the same object code, or 0."""
        return self.lease.engine.get_global_value_address(symbol)


_libraries: list[Address] = []
_dropped: list[llvm.ExecutionEngine] = []


def _drop(engine: llvm.ExecutionEngine) -> None:
    """A finaliser may run under any lock, so it must not wait. What it leaves goes at the next load."""
    _dropped.append(engine)
    if LOCK.acquire(blocking=False):
        try:
            _close_dropped()
        finally:
            LOCK.release()


def _close_dropped() -> None:
    while _dropped:
        _dropped.pop().close()


@LOCK
def load(code: bytes, symbol: str) -> Address:
    """Load object code, which may call the libraries' symbols. Returns the `Address` of `symbol`."""
    _close_dropped()
    engine = _link(code, _new_engine())  # an engine frees its code only as a whole
    address = Address(engine.get_function_address(symbol))
    address.lease = _Lease(engine)
    weakref.finalize(address.lease, _drop, engine).atexit = False
    return address


@LOCK
def load_library(code: bytes, symbols: Sequence[str]) -> Address:
    """Load object code for the life of the process, and let later objects call its `symbols`."""
    library = load(code, symbols[0])
    _libraries.append(library)
    for symbol in symbols:
        if address := library.find(symbol):
            llvm.add_symbol(symbol, address)
    return library


@LOCK
def load_once(code: bytes, symbol: str) -> None:
    """A quicker `load_library` for one function, whose symbol no other code ever has."""
    if not llvm.address_of_symbol(symbol):
        llvm.add_symbol(symbol, _link(code, _lasting_engine()).get_function_address(symbol))


@LOCK
def address_of(symbol: str) -> int:
    """The address of a library's symbol, or 0."""
    return llvm.address_of_symbol(symbol) or 0
