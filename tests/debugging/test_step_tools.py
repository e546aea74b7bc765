"""vreg.peek, and Python that only step mode runs."""

import numpy as np
import pytest

import vreg
from vreg import Reg


def test_peek_masks_what_is_undefined_and_is_no_access():
    seen = {}

    @vreg.vf
    def Look(y, x):
        values = Reg.RegTensor(x.dtype)
        Reg.LoadAlign(values, x)
        mask, _ = Reg.UpdateMask(x.dtype, 3)
        seen["before"] = vreg.peek(y, 4)
        Reg.StoreAlign(y, values, mask)
        seen.update(
            values=vreg.peek(values), mask=vreg.peek(mask, 9), after=vreg.peek(y), far=vreg.peek(y + 99, 2)
        )

    with vreg.options(step=True):
        Look(vreg.Out(np.zeros(4, np.float32), padding=3), np.float32([1, 2, 3]))
    assert seen["values"].tolist() == [1, 2, 3] + [None] * 61
    assert np.flatnonzero(seen["mask"]).tolist() == [0, 4, 8]
    assert (seen["before"].tolist(), seen["after"].tolist()) == ([None] * 4, [1, 2, 3, None])
    assert seen["far"].size == 0
    with pytest.raises(vreg.KernelError, match="step=True"):
        vreg.vf(lambda x: print(vreg.peek(x)))(np.zeros(4, np.float32))


def test_peek_takes_a_whole_tensor_in_gm():
    seen, x = [], np.arange(200_000, dtype=np.int32)
    with vreg.options(step=True):
        vreg.kernel(lambda x, space: seen.extend([vreg.peek(x + 1), vreg.peek(space)]))[1](
            x, vreg.Workspace(2)
        )
    assert seen[0].tolist() == x[1:].tolist() and seen[1].tolist() == [None, None]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[int(x.GetValue(i)) for i in range(n)]", [0, 1]),
        ("np.array([n, n]).sum()", 4),
        ("repr(x)", "a GM pointer to int32 at 0x0"),
        ("{'n': n}", {"n": 2}),
        ("'%d' % n", "2"),
        ("'{}'.format(n)", "2"),
        ("sorted(range(n), reverse=True)", [1, 0]),
        ("list(range(n))", [0, 1]),
        ("sum(vreg.peek(x, n).tolist())", 1),
    ],
)
def test_ordinary_python_runs(text, expected):
    scope = {"np": np, "vreg": vreg, "seen": []}
    exec(f"def body(x, n):\n    value = {text}\n    seen.append(value)", scope)
    with vreg.options(step=True):
        vreg.kernel(scope["body"])[1](np.arange(4, dtype=np.int32), 2)
    assert scope["seen"] == [expected]


@pytest.mark.parametrize("waits", [False, True])
def test_the_checks_and_the_order_of_cores_hold_beside_such_python(waits):
    order = []

    @vreg.kernel
    def exchange(x):
        core = vreg.GetBlockIdx()
        order.append(core)
        x.SetValue(64 * core, core)
        vreg.DataCacheCleanAndInvalid(x + 64 * core)
        if waits:
            vreg.SyncAll()
        x.SetValue(64 * core + 1, x.GetValue(64 * ((core + 1) % 3)))

    x = np.zeros((3, 64), np.int32)
    with vreg.options(step=True):
        if waits:
            exchange[3](x)
            assert x[:, 1].tolist() == [1, 2, 0]
        else:
            with pytest.raises(vreg.Race):
                exchange[3](x)
    assert order == [0, 1, 2]
