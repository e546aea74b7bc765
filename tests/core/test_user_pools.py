"""Pools that are made with EXTERN_IMPL_BUFPOOL."""

from pathlib import Path

import numpy as np
import pytest

import vreg


def pooled(pitch=256, gap=64):
    y, kernel = np.zeros(66, np.int32), vreg.load_cpp(Path(__file__).with_name("user_pool.h"), "Pooled")
    kernel[1](y, np.arange(64, dtype=np.int32), pitch, gap)
    return y.tolist()


def test_buffers_lie_where_the_pool_puts_them():
    assert pooled() == [*range(64), 1024 + 512 + 64, 1024]


@pytest.mark.parametrize(
    ("change", "fault", "words"),
    [
        ({"gap": 96}, vreg.OutOfBounds, "32 bytes too short"),
        ({"gap": 8}, vreg.NotModelled, "not aligned"),
        ({"gap": 2**32 - 1024}, vreg.NotModelled, "before its pool"),
        ({"pitch": 288}, vreg.NotModelled, "end to end"),
    ],
)
def test_other_places_are_refused(change, fault, words):
    with pytest.raises(fault, match=words):
        pooled(**change)
