"""The select loop on vreg and on other ways to run a kernel on a CPU. JAX comes with the `bench` extra."""

import importlib.util
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from bench.harness import best_of, in_one_launch, per_repeat
from vreg.kernels.arg_max_grad import ArgMaxGradSelectRowsVF

ROWS, INNER, LANES = 64, 256, 64
# Duplicate for each row; UpdateMask, three loads, Compare, Select and a store for each register.
INSTRUCTIONS = ROWS * (1 + 7 * INNER // LANES)
CALLS = 64  # in one JAX call, so that its dispatch does not count


class Row(NamedTuple):
    emulator: str
    million_instructions_a_second: float
    times_slower_than_vreg: float


def numpy_calls(out: np.ndarray, var: np.ndarray, updates: np.ndarray, index: np.ndarray) -> None:
    """One NumPy call for each instruction, and no checks."""
    lanes = np.arange(LANES)
    for row in range(ROWS):
        k = np.full(LANES, row, np.int32)
        for start in range(0, INNER, LANES):
            part = slice(start, start + LANES)
            mask = lanes < INNER - start
            indices, new, old = index[part].copy(), updates[part].copy(), var[row, part].copy()
            hit = np.equal(k, indices, where=mask, out=np.zeros(LANES, bool))
            np.copyto(out[row, part], np.where(hit, new, old), where=mask)


def pallas(var: np.ndarray, updates: np.ndarray, index: np.ndarray) -> Callable[[], Any]:
    import jax
    import jax.numpy as jnp
    from jax.experimental import pallas as pl

    def kernel(var: Any, updates: Any, index: Any, out: Any) -> None:
        def register(trip: Any, _: None) -> None:
            row, start = trip // (INNER // LANES) % ROWS, trip % (INNER // LANES) * LANES
            part, mask = pl.ds(start, LANES), jnp.arange(LANES) < INNER - start
            chosen = jnp.where((index[part] == row) & mask, updates[part], var[row, part])
            out[row, part] = jnp.where(mask, chosen, out[row, part])

        jax.lax.fori_loop(0, CALLS * ROWS * INNER // LANES, register, None)

    call = jax.jit(pl.pallas_call(kernel, jax.ShapeDtypeStruct(var.shape, var.dtype), interpret=True))
    arrays = [jnp.asarray(array) for array in (var, updates, index)]
    return lambda: call(*arrays).block_until_ready()


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    var, updates = (
        rng.normal(size=(ROWS, INNER)).astype(np.float32),
        rng.normal(size=INNER).astype(np.float32),
    )
    index, out = rng.integers(0, ROWS, INNER, np.int32), np.zeros_like(var)
    expected = np.where(np.arange(ROWS)[:, None] == index, updates, var)

    def row(name: str, seconds: float, result: Any) -> Row:
        np.testing.assert_array_equal(result, expected, name)
        return Row(name, INSTRUCTIONS / seconds / 1e6, seconds / ours)

    scalars = 0, 0, ROWS, INNER, LANES, INNER // LANES
    (ours,) = per_repeat(in_one_launch(ArgMaxGradSelectRowsVF, (out, var, updates, index), scalars, True))
    yield row("vreg, every check on", ours, out)
    out[:] = 0
    yield row("one NumPy call an instruction", *best_of(lambda: numpy_calls(out, var, updates, index)), out)
    if importlib.util.find_spec("jax"):
        run = pallas(var, updates, index)
        yield row("JAX Pallas, interpret=True", best_of(run)[0] / CALLS, run())
