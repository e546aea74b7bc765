"""LLVM: the host target, optimisation, and loading object code into this process."""

import functools
import os
import threading

import llvmlite.binding as llvm

# LLVM's context is not thread-safe.
LOCK = threading.RLock()


@functools.cache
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


def optimize(source: str, *linked: str) -> llvm.ModuleRef:
    """The optimised module for the IR text `source`, with the modules `linked` linked in."""
    with LOCK:
        machine = _machine(2)
        modules = [llvm.parse_assembly(text) for text in (source, *linked)]
        for module in modules:
            module.triple, module.data_layout = machine.triple, str(machine.target_data)
        module = modules[0]
        for other in modules[1:]:
            module.link_in(other)
        module.verify()
        passes = pass_builder()
        passes.getModulePassManager().run(module, passes)
        return module


def emit_object(module: llvm.ModuleRef) -> bytes:
    with LOCK:
        return _machine(2).emit_object(module)


@functools.cache
def _engine() -> llvm.ExecutionEngine:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), _new_machine(0))


def load(code: bytes, symbol: str) -> int:
    """Load object code for the life of the process and return the address of `symbol`.

    Exported symbols share one namespace, and later objects may call them.
    """
    with LOCK:
        engine = _engine()
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        return address_of(symbol)


def address_of(symbol: str) -> int:
    with LOCK:
        return _engine().get_function_address(symbol)
