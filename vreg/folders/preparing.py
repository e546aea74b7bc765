"""The builds that any case of a folder needs, side by side. With an empty cache they are most of the wait."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from vreg.checks.vector import marks
from vreg.cpp.source import build
from vreg.folders.folder import Folder
from vreg.launch import library, workers
from vreg.native import cache, functions
from vreg.runtime import links, private, queues, scalar, vector
from vreg.runtime.transfers import copies
from vreg.sweep.workers import announce

USUAL_PARTS = frozenset(each.__name__ for each in (copies, links, marks, private, queues, scalar, vector))


def prepare(folder: Folder) -> None:
    """Two compilers run in child processes, while this thread compiles the runtime library.

    A build that fails here is reported where a case needs it.
    """
    announce("the build of the host code")
    cache.emulator_digest()  # it takes the compiler's lock, for which the other threads should not wait
    usual = [symbol for symbol, each in functions.REGISTRY.items() if each.__module__ in USUAL_PARTS]
    stopped = threading.Event()

    def in_turn(*steps: Callable[[], object]) -> None:
        with suppress(Exception):
            for step in steps:
                if not stopped.is_set():
                    step()

    host = partial(in_turn, folder.host.compile_ahead, lambda: folder.definition, lambda: folder.value_inputs)
    try:
        workers.run_all(
            [host, partial(in_turn, build.precompile_header)], partial(library.load, usual), stopped.set
        )
    except KeyboardInterrupt:
        folder.made.clear()  # Ctrl-C ends a compiler too, and that is no error of the folder's
        raise
