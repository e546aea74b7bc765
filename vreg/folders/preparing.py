"""The builds that any case of a folder needs, side by side. With an empty cache they are most of the wait."""

from contextlib import suppress
from functools import partial

from vreg import host
from vreg.cpp.source import build
from vreg.folders.folder import Folder
from vreg.launch import library, workers
from vreg.native import cache, functions
from vreg.runtime import private, queues, scalar, vector
from vreg.runtime.transfers import copies
from vreg.sweep.workers import announce

USUAL_PARTS = frozenset(each.__name__ for each in (copies, private, queues, scalar, vector))


def prepare(folder: Folder) -> None:
    """Two compilers run in child processes, while this thread compiles the runtime library.

    A build that fails here fails again, and is reported, where a case needs it.
    """
    announce("the build of the host code")
    usual = [symbol for symbol, each in functions.REGISTRY.items() if each.__module__ in USUAL_PARTS]
    cache.emulator_digest()  # once, not by each thread
    others = [partial(_build_host_code, folder), build.precompile_header]
    workers.run_all(others, partial(library.load, usual), interrupt=lambda: None)


def _build_host_code(folder: Folder) -> None:
    folder.host.compile_ahead()
    with suppress(host.HostError):
        _ = folder.definition, folder.value_inputs
