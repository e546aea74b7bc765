"""Reports of C++ scalar code that misuses its own variables."""

from collections.abc import Callable

from vreg.faults import Fault, NotModelled, OutOfBounds, UninitializedRead
from vreg.reports.scene import Scene, plural, span
from vreg.state.addresses import FAR, MAX_OBJECTS, is_private, position_of
from vreg.state.codes import Problem
from vreg.state.core import PRIVATE_BYTES


def outside_object(scene: Scene, word: int, nbytes: int, size: int, writes: int, *_: int) -> Fault:
    verb, start = "write" if writes else "read", position_of(word)
    if not is_private(word):
        headline, note = (
            "goes through a null pointer",
            "The pointer is null, or was made from a plain number.",
        )
    elif not size:
        headline, note = "outlives its variable", "The function that declared the variable has returned."
    elif 0 <= start <= size - nbytes and nbytes >= 0:
        headline, note = "goes to a constant", "Casting `const` away does not make a constant writable."
    else:
        covered = (
            "lies far outside" if start >= FAR or nbytes < 0 else f"covers {span(start, start + nbytes)} of"
        )
        headline, note = "leaves its variable", f"The access {covered} the variable's {plural(size, 'byte')}."
    return scene.fault(OutOfBounds, f"a scalar {verb} {headline}", [(verb, "S", scene.place)], note)


def stack_full(scene: Scene, *_: int) -> NotModelled:
    limit = f"a core may have {MAX_OBJECTS} C++ variables in memory at once, of {PRIVATE_BYTES} bytes in all"
    return NotModelled("\n".join([limit, *scene.rows(("", "", scene.place))]), *scene.lines(scene.place)[0])


def undefined_scalar(scene: Scene, word: int, *_: int) -> Fault:
    tensor = scene.tensor_of(word)
    return scene.fault(
        UninitializedRead,
        f"an uninitialised value is stored in {f'`{tensor.name}`' if tensor else 'GM'}",
        [("write", "S", scene.place)],
        "It comes from a C++ variable or data member that was never given a value.",
        extent=f"byte {position_of(word)}",
    )


WRITERS: dict[int, Callable[..., BaseException]] = {
    Problem.OUTSIDE_OBJECT: outside_object,
    Problem.STACK_FULL: stack_full,
    Problem.UNDEFINED_SCALAR: undefined_scalar,
}
