"""The kernel language computes what Python computes, compiled and in step mode."""

import enum
import math
from typing import NamedTuple

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import vreg
from vreg import Reg

both_modes = pytest.mark.parametrize("step", [False, True], ids=["compiled", "step"])


@vreg.kernel
def evaluate(out, arguments, *, function):
    for index, value in enumerate(function(*arguments)):
        out.SetValue(index, value)


def results(function, *arguments, dtype=np.int64, step=False):
    out = np.zeros(len(function(*arguments)), dtype)
    with vreg.options(step=step):
        evaluate[1](vreg.Out(out), arguments, function=function)
    return out.tolist()


def integer_operators(a, b):
    quotient, rest = divmod(a, b)
    return (
        a + b, a - b, a * b, a // b, a % b, quotient, rest, -a, ~a, abs(a), a & b, a | b, a ^ b,
        a // 8, a % 8, a << (b & 15), a >> (b & 127), min(a, b), max(a, b, 3), a < b, a >= b,
        not a, a and b, a or b,
        a if a > b else b, 0 < a < b, a in (1, 2, b), (a % 7) ** (b % 5), int(a / b), (a > 0) + (b > 0),
    )  # fmt: skip


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.integers(-(2**31), 2**31), st.integers(-(2**31), 2**31).filter(bool))
def test_integer_operators(a, b):
    assert results(integer_operators, a, b) == list(integer_operators(a, b))


def float_operators(x, y):
    return (
        x + y, x * y, x / y, x // y, x % y, -x, abs(x), min(x, y), max(x, 1), float(int(x)), round(x),
        math.floor(x), math.ceil(x), math.sqrt(abs(x)), math.isnan(x), x < y,
    )  # fmt: skip


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.floats(-1e6, 1e6), st.floats(0.001, 1e3) | st.floats(-1e3, -0.001))
def test_float_operators(x, y):
    expected = np.array(float_operators(x, y), np.float32).tolist()
    assert results(float_operators, x, y, dtype=np.float32) == expected


def numpy_scalars(half, single):
    return (
        half * 0.1,
        half + half,
        half / 3,
        half * single,
        single * 0.1,
        -half,
        half < 0.3,
        np.float16(single),
    )


def test_numpy_scalars_round_as_numpy_does():
    arguments = np.float16(0.3), np.float32(1.0003)
    assert results(numpy_scalars, *arguments, dtype=np.float32) == list(map(float, numpy_scalars(*arguments)))


def narrow_scalars(x, trips):
    from_int, from_float = 0, 0.0
    for trip in range(trips):
        from_int += x
        if trip % 2:
            from_float += x
    return from_int, from_float, x * 0.1, x * 3, x == 1.3, x // 1, x % 1, x**2, +x, max(x, 0) * x, x // 0


@both_modes
@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_a_number_beside_a_narrow_float_takes_the_type_that_numpy_gives(dtype, step):
    with np.errstate(all="ignore"):
        expected = list(map(float, narrow_scalars(dtype(1.3), 100)))
        assert results(narrow_scalars, dtype(1.3), 100, dtype=np.float32, step=step) == expected


def narrow_on_the_right(n, single, half):
    comparisons = n > half, single <= half, n == half
    with_constants = n * np.float16(0.1), ml_dtypes.bfloat16(0.1) * n, divmod(1.3, half)[1]
    return n * half, n - half, single / half, n // half, single + half, *comparisons, *with_constants


def test_a_narrow_float_may_follow_a_run_time_number():
    arguments = 3, np.float32(1.0003), np.float16(0.3)
    expected = list(map(float, narrow_on_the_right(*arguments)))
    assert results(narrow_on_the_right, *arguments, dtype=np.float32) == expected


@vreg.kernel
def measure(out, other, n):
    p, end, trips = out, n + out, 0
    while p < end:
        p, trips = p + 2, trips + 1
    for index, value in enumerate((trips, p - out, out - end, p >= end, p > p, p - other)):
        out.SetValue(index, value)


@both_modes
def test_pointers_into_one_tensor_subtract_and_compare(step):
    out = np.zeros(6, np.int32)
    with vreg.options(step=step):
        measure[1](out, out, 5)
        assert out.tolist() == [3, 6, -5, 1, 0, 6]
        with pytest.raises(ValueError, match="not into one"):
            measure[1](out, out.copy(), 5)


@vreg.kernel
def branch_and_step(out, n):
    p = out + n * 2 if n < 2 else out + (n + 1)
    p.SetValue(0, 1)
    while n:
        p, n = p + 1, n - 1
    p.SetValue(0, 2)


@pytest.mark.parametrize(("n", "expected"), [(1, [0, 0, 1, 2, 0, 0]), (2, [0, 0, 0, 1, 0, 2])])
def test_each_path_may_step_a_pointer_by_its_own_values(n, expected):
    out = np.zeros(6, np.int32)
    branch_and_step[1](out, n)
    assert out.tolist() == expected


@vreg.callee
def add_to(registers, index, other):
    for _ in range(2):
        Reg.Add(registers[index], registers[index], other, Reg.CreateMask(other.dtype))


@vreg.vf
def two_sums(out, x, rows):
    sums, row = (Reg.RegTensor(x.dtype), Reg.RegTensor(x.dtype)), Reg.RegTensor(x.dtype)
    for i in range(2):
        Reg.Duplicate(sums[i], i)
    for pair in range(rows // 2):
        for i in vreg.unroll(range(2), 2):
            Reg.LoadAlign(row, x + (2 * pair + i) * 64)
            add_to(sums, i, row)
    for i in range(len(sums)):
        Reg.StoreAlign(out + i * 64, sums[1 - i], Reg.CreateMask(x.dtype))


@both_modes
def test_a_constant_loop_may_index_a_tuple_of_registers(step):
    x, out = np.arange(6 * 64, dtype=np.int32).reshape(3, 2, 64), np.zeros((2, 64), np.int32)
    with vreg.options(step=step):
        two_sums(vreg.Out(out), x, 6)
    np.testing.assert_array_equal(out[::-1], 2 * x.sum(axis=0) + [[0], [1]])


@vreg.kernel
def helpers(out, n):
    pipe, queue = vreg.TPipe(), vreg.TQue(vreg.QuePosition.VECIN, 1)
    pipe.InitBuffer(queue, 1, vreg.AlignUp(n, vreg.ONE_BLK_SIZE))
    row = queue.AllocTensor(np.float32)
    vreg.asc_vf_call(nothing, row, n)
    rounded = vreg.ToFloat(vreg.ToBfloat16(257.0))
    ceilings = vreg.CeilDivision(n, 8), vreg.CeilDivision(-n, 8), vreg.CeilDivision(n, n - n), vreg.Ceil(n, 4)
    for index, value in enumerate((*ceilings, vreg.AlignUp(n, 32), rounded)):
        out.SetValue(index, value)


@vreg.vf
def nothing(row, n):
    Reg.RegTensor(row.dtype)


@both_modes
def test_the_vendors_helpers(step):
    out = np.zeros(6, np.int64)
    with vreg.options(step=step):
        helpers[1](out, 33)
    assert out.tolist() == [5, -3, 0, 9, 64, 256]


@vreg.callee
def holding(pipe, value):
    buffer, queue = vreg.TBuf(), vreg.TQue(vreg.TPosition.VECCALC, 1)
    pipe.InitBuffer(buffer, 32)
    pipe.InitBuffer(queue, 1, 32)
    tensor = queue.AllocTensor(np.int32)
    tensor.SetValue(0, value)
    queue.EnQue(tensor)
    buffer.Get(np.int32).SetValue(0, value)
    return buffer, queue


@vreg.kernel
def last_two(out, trips):
    pipe = vreg.TPipe()
    previous = current = holding(pipe, -1)
    for trip in range(trips):
        previous, current = current, holding(pipe, trip)
    for index, (buffer, queue) in enumerate((previous, current)):
        out.SetValue(index, buffer.Get(np.int32).GetValue(0))
        out.SetValue(index + 2, queue.DeQue(np.int32).GetValue(0))


@both_modes
def test_buffers_and_queues_made_in_a_loop_are_distinct(step):
    out = np.zeros(4, np.int32)
    with vreg.options(step=step):
        last_two[1](out, 4)
    assert out.tolist() == [2, 3, 2, 3]


def membership(n):
    return n in range(7, 1, -2), n in range(0), n in (None, 4)


def test_membership():
    for n in range(9):
        assert results(membership, n) == list(membership(n))


def assignment_expressions(n):
    first = (sum_ := n + 4) if n else 1
    second = (twice := 2 * n) or 7
    first += (last := n * n) - last
    return first, second, sum_, twice, math.prod((n, 3, twice))


def test_assignment_expressions():
    assert results(assignment_expressions, 5) == [9, 10, 9, 10, 150]


class Range(NamedTuple):
    start: int
    stop: int

    def length(self):
        return self.stop - self.start


def first_multiple(span, factor):
    for number in range(span.start, span.stop):
        if number % factor == 0:
            return number
    return -1


def first_size(limit):
    for size in (8, 4, 2, 1):
        if size <= limit:
            for _ in range(limit):
                limit += len((0,) * size)  # which needs `size` as a constant
            return limit
    return 0


def control_flow(n, stride):
    total, mean, steps, last = 0, 0, 0, -1
    for i in range(n):
        if i == 3:
            continue
        for j in range(i, 0, -2):
            if j > 8:
                break
            total += j
        else:
            total += 100
        mean += i / 4
    while n > 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    for k in range(10, 10 + 5 * stride, stride):
        last = k
    for k in reversed(range(steps)):
        last += k * k * (last % 3)
    for weight, (low, high) in enumerate(((1, 2), (steps, total))):
        if low > 10:
            continue
        total += weight * (high - low)
    span = Range(steps, total)._replace(stop=steps + 9)
    return (
        total,
        int(mean * 4),
        steps,
        last,
        span.length(),
        first_multiple(span, 7),
        first_size(steps),
        (5, steps, 9)[n - 2],
    )


@both_modes
@pytest.mark.parametrize("n", [0, 1, 6, 27])
@pytest.mark.parametrize("stride", [3, -2])
def test_control_flow(n, stride, step):
    assert results(control_flow, n, stride, step=step) == list(control_flow(n, stride))


def assigned_in_loop(n):
    for i in range(n):
        square = i * i
    return (square,)


def failing(kind, zero):
    if kind == 0:
        return (1 // zero,)
    assert kind != 1, "kind is 1"
    if kind == 2:
        raise ValueError("kind is 2")
    if kind == 3:
        return assigned_in_loop(zero)
    return ((1, 2)[kind],)


@both_modes
@pytest.mark.parametrize(
    ("kind", "error"),
    list(enumerate([ZeroDivisionError, AssertionError, ValueError, UnboundLocalError, IndexError])),
)
def test_run_time_errors_are_pythons(kind, error, step):
    with pytest.raises(error), vreg.options(step=step):
        evaluate[1](np.zeros(1, np.int64), (kind, 0), function=failing)
    assert results(assigned_in_loop, 4, step=step) == [9]


def casts(big, real):
    return (
        vreg.static_cast(np.uint32, big - 1 - big), vreg.static_cast(np.int8, big),
        vreg.static_cast(np.uint16, -1), vreg.static_cast(np.int32, real),
        vreg.static_cast(np.float16, big) > 60000,
    )  # fmt: skip


@both_modes
def test_static_cast_converts_as_cpp_does(step):
    out = np.zeros(5, np.int64)
    with vreg.options(step=step):
        evaluate[1](out, (2**20 + 200, -2.9), function=casts)
    assert out.tolist() == [2**32 - 1, -56, 65535, -2, 1]


class Way(enum.Enum):
    ADD = 1
    SCALE = 2


@vreg.callee
def apply(register, amount, mask, way):
    if way is Way.ADD:
        Reg.Adds(register, register, amount, mask)
    elif register.dtype == np.int8 or register.dtype == ml_dtypes.bfloat16:  # they have no Muls
        Reg.Add(register, register, register, mask)
    else:
        Reg.Muls(register, register, amount, mask)


@vreg.vf
def generic(x, amount=2, *, way=Way.ADD, times=1):
    register, mask = Reg.RegTensor(x.dtype), Reg.CreateMask(x.dtype)
    Reg.LoadAlign(register, x)
    for _ in range(times):
        apply(register, amount, mask, way)
    Reg.StoreAlign(x, register, mask)


@both_modes
@pytest.mark.parametrize("dtype", [np.int8, np.float16, ml_dtypes.bfloat16])
def test_dead_branches_are_not_compiled(dtype, step):
    start = (np.arange(vreg.lanes(dtype)) % 10).astype(dtype)
    x = start.copy()
    with vreg.options(step=step):
        generic(x)
        generic(x, way=Way.SCALE, times=2)
    np.testing.assert_array_equal(x, (start + dtype(2)) * dtype(4))


@vreg.callee
def filled(value):
    register = Reg.RegTensor(np.int32)
    Reg.Duplicate(register, value)
    return register


@vreg.vf
def fibonacci(out, n, count):
    a, b, everything = filled(0), filled(1), Reg.CreateMask(np.int32)
    for _ in range(n):
        Reg.Add(a, a, b, everything)
        a, b = b, a
    Reg.StoreAlign(out, a, everything)

    previous = filled(-1)
    for i in range(n):
        current = filled(i)
        tail, _ = Reg.UpdateMask(np.int32, count)
        Reg.Add(b, previous, current, everything if i % 2 else tail)
        previous = current
    Reg.StoreAlign(out + 64, b, everything)


@both_modes
@pytest.mark.parametrize(("n", "number", "rest"), [(0, 0, 1), (9, 34, 0), (10, 55, 17)])
def test_registers_are_references_across_loops_and_returns(n, number, rest, step):
    out = np.zeros((2, 64), np.int32)
    with vreg.options(step=step):
        fibonacci(vreg.Out(out), n, 5)
    assert out.tolist() == [[number] * 64, [2 * n - 3 if n else 1] * 5 + [rest] * 59]


@vreg.kernel
def wander(x, first, second, trips):
    p = x + first
    for _ in range(trips):
        p = p + second
    p.SetValue(0, 1)


@both_modes
@pytest.mark.parametrize(
    ("first", "second", "trips"),
    [(2**62, 0, 0), (2**46, 0, 0), (-(2**63), 0, 0), (0, 2**38, 256), (2**61, 2**61, 1)],
)
def test_pointer_arithmetic_never_wraps(first, second, trips, step):
    x = np.zeros(4, np.int32)
    with vreg.options(step=step):
        with pytest.raises(vreg.OutOfBounds):
            wander[1](x, first, second, trips)
        assert not x.any()
        wander[1](x, 2**35 + 2, -(2**34), 2)
    assert x.tolist() == [0, 0, 1, 0]


def test_a_function_needs_no_source_file():
    scope = {"vreg": vreg}
    exec("@vreg.kernel\ndef fill(x):\n    x.SetValue(vreg.GetBlockIdx() * 16, vreg.GetBlockNum())", scope)
    x = np.zeros(32, np.int32)
    scope["fill"][2](x)
    assert x[::16].tolist() == [2, 2]
    with pytest.raises(vreg.OutOfBounds, match="<string>:3"):
        scope["fill"][3](x)
