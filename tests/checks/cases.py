"""A kernel with a bug and its repaired twin. A run-time switch lets the two share one compilation."""

from typing import Any, NamedTuple

import numpy as np
from checks.support import I32, numbers

import vreg


class Case(NamedTuple):
    """`kernel(y, x, work, bug)` raises `fault` at the marked line if `bug`, and else leaves `want` in y."""

    kernel: Any
    fault: type
    match: str
    want: Any
    x: Any = 64
    cores: int = 1
    ub_bytes: int = vreg.Chip().ub_size
    work_bytes: tuple[int, int] = (0, 0)  # repaired, and with the bug
    errcode: int | None = None
    core: int = 0

    def run(self, bug):
        x = numbers(self.x) if isinstance(self.x, int) else np.array(self.x, I32)
        y = np.zeros(np.size(self.want), I32)
        self.kernel[self.cores, self.ub_bytes](vreg.Out(y), x, vreg.Workspace(self.work_bytes[bug]), bug)
        return y.tolist()

    def check_repaired(self):
        assert self.run(False) == np.ravel(self.want).tolist()


def case(*details, **more):
    return lambda function: Case(vreg.kernel(function), *details, **more)


def cases_in(*modules):
    return {name: each for module in modules for name, each in vars(module).items() if isinstance(each, Case)}
