"""The cycle model: it turns the records of a profiled run into time on the chip."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from vreg import settings

if TYPE_CHECKING:
    from vreg.timing.profiles import Profile


@contextmanager
def profile(*, reuse: bool = True, **figures: float) -> Iterator[Profile]:
    """Model the chip's time for the kernels and vector functions that this thread calls in the block.

        with vreg.profile() as p:
            kernel[cores](...)
        print(p)

    Keywords replace figures of the model, as in `vreg.profile(short_burst=2)`. With `reuse=False` a call
    that repeats an earlier one is simulated again, which is slower and gives the same result.
    """
    from vreg.timing.profiles import Profile  # other runs need not wait for the model

    with settings.profiling(Profile(figures, reuse)) as new:
        yield new
