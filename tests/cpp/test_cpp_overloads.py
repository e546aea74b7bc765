"""Finding the file, and one of several overloads in it."""

import numpy as np
import pytest

import vreg

SOURCE = """\
template <class T> void Put(__ubuf__ T* y, int a) { *y = 1; }
template <class T> void Put(__ubuf__ T* y, int a, /* the scale */ float b) { *y = 2; }
template <class T>
void Put(__ubuf__ T* y, short a,
         float b) { *y = 3; }
struct Op {
    void Put(__ubuf__ int* y) const { *y = 4; }
    void Put(__ubuf__ int* y, int) { *y = 5; }
};
"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    (path := tmp_path_factory.mktemp("overloads") / "put.h").write_text(SOURCE)
    return path


@pytest.mark.parametrize(
    ("name", "count", "expected"),
    [
        ("Put<int>(_, _)", 1, 1),
        ("Put<int>(int*, int, _)", 2, 2),
        ("Put<int>(_, short, ...)", 2, 3),
        ("Op::Put(_)", 0, 4),
    ],
)
def test_some_parameters_pick_an_overload(path, name, count, expected):
    y = np.zeros(1, np.int32)
    vreg.load_cpp(path, name)(y, *[0] * count)
    assert y[0] == expected


@pytest.mark.parametrize("name", ["Put<int>", "Put<int>(_, int, ...)", "Put<int>(_, char)"])
def test_a_miss_lists_the_candidates(path, name):
    with pytest.raises(vreg.KernelError, match="does not pick out one function") as caught:
        vreg.load_cpp(path, name)
    assert (
        "put.h:2  Put(__ubuf__ T* y, int a, float b)\n  put.h:4  Put(__ubuf__ T* y, short a, float b)"
        in str(caught.value)
    )


def test_a_relative_path_is_also_looked_for_beside_the_caller(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scope = {"vreg": vreg, "__file__": str(path.with_name("test_put.py"))}
    assert str(path) in repr(eval("vreg.load_cpp('put.h', 'Op::Put(_)')", scope))
    (tmp_path / "put.h").write_text(SOURCE)
    assert str(tmp_path) in repr(eval("vreg.load_cpp('put.h', 'Op::Put(_)')", scope))
    with pytest.raises(FileNotFoundError, match=r"'absent\.h'"):
        eval("vreg.load_cpp('absent.h', 'F')", scope)
