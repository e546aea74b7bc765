"""What cannot be compiled is refused in a few lines, at the line marked `# here`."""

import inspect
import time
from contextlib import nullcontext

import numpy as np
import pytest

import vreg
from vreg import Reg

TABLE = np.arange(4)


def mixed_types(x, n):
    wide, narrow = Reg.RegTensor(np.float32), Reg.RegTensor(np.float16)
    Reg.Add(wide, narrow, wide, Reg.MaskReg())  # here


def missing_dtype(x, n):
    r = Reg.RegTensor(np.int8)
    Reg.Mul(r, r, r, Reg.MaskReg())  # here


def missing_option(x, n):
    r = Reg.RegTensor(np.float32)
    Reg.Mul(r, r, r, Reg.MaskReg(), mode=Reg.MaskMergeMode.MERGING)  # here


def missing_operand(x, n):
    Reg.StoreAlign(x, Reg.RegTensor(np.float32))  # here


def no_double(x, n):
    Reg.RegTensor(np.float64)  # here


def misspelled(x, n):
    Reg.LoadAligned(Reg.RegTensor(np.float32), x)  # here


def pointer_as_array(x, n):
    max(x)  # here


def run_time_length(x, n):
    (1,) * n  # here


def numpy_function(x, n):
    np.sqrt(n)  # here


def run_time_register(x, n):
    registers = Reg.RegTensor(np.float32), Reg.RegTensor(np.float32)
    for i in range(2):
        Reg.Duplicate(registers[n], i)  # here


def unknown_name(x, n):
    Reg.Duplicate(Reg.RegTensor(np.float32), nowhere)  # here  # noqa: F821


def core_call(x, n):
    vreg.PipeBarrier(vreg.PIPE_ALL)  # here


def register_operator(x, n):
    r = Reg.RegTensor(np.float32)
    r = r + r  # here


def float_offset(x, n):
    Reg.LoadAlign(Reg.RegTensor(np.float32), x + n / 2)  # here


def run_time_option(x, n):
    dist = Reg.LoadDist.DIST_NORM if n else Reg.LoadDist.DIST_BRC_B32  # here
    Reg.LoadAlign(Reg.RegTensor(np.float32), x, dist=dist)


def captured_array(x, n):
    Reg.Duplicate(Reg.RegTensor(np.float32), TABLE[n])  # here


def impure_call(x, n):
    Reg.Duplicate(Reg.RegTensor(np.float32), time.time())  # here


def item_assignment(x, n):
    x[0] = 1.0  # here


def recursive(x, n):
    recursive(x, n)  # here


def written_choice(x, n):
    a, b = Reg.RegTensor(np.float32), Reg.RegTensor(np.float32)
    chosen = a if n else b
    Reg.Duplicate(chosen, 1)  # here
    Reg.Add(a, a, b, Reg.MaskReg())


def register_in_kernel(x, n):
    Reg.RegTensor(np.float32)  # here


def gm_in_vector_function(x, n):
    WRAPPED(x, n)  # here


def scalar_barrier(x, n):
    vreg.PipeBarrier(vreg.PIPE_S)  # here


def rounded_to_digits(x, n):
    round(n / 3, 1)  # here


def keyword_of_builtin(x, n):
    min((n, 1), key=abs)  # here


def changed_list(x, n):
    items = [1]
    items += [n]  # here


def size_of_set(x, n):
    len({n, 1})  # here


def bits_of_float(x, n):
    (n / 2) & 1  # here


def attribute_of_integer(x, n):
    Reg.RegTensor(n.dtype)  # here


def signed_division_by_unsigned_constant(x, n):
    n % (2**64 - 59)  # here


WRAPPED = vreg.vf(no_double)
IN_VECTOR_FUNCTIONS = {
    mixed_types: "one type",
    missing_dtype: "no int8 form; it has .*int16",
    missing_option: "MERGING.*it has ZEROING",
    missing_operand: r"It takes:\n  StoreAlign\(",
    no_double: "no float64",
    misspelled: "no `LoadAligned`. Did you mean `LoadAlign`",
    pointer_as_array: "no length",
    run_time_length: "length is a constant",
    numpy_function: "only constants.*use math.sqrt",
    run_time_register: "Index this tuple by a constant",
    unknown_name: "nowhere",
    core_call: "inside a vector function",
    register_operator: "Reg.Add",
    float_offset: "expected an integer",
    run_time_option: "run-time",
    captured_array: "pass it as an argument",
    impure_call: r"time\(\) cannot be called",
    item_assignment: "SetValue",
    recursive: "recursive",
    written_choice: "Reg.Move",
    rounded_to_digits: "takes no digits",
    keyword_of_builtin: r"min\(\) in compiled code.*'key'",
    changed_list: "cannot change",
    size_of_set: "a set has no length",
    bits_of_float: "no operator `and`",
    attribute_of_integer: "no `dtype`",
    signed_division_by_unsigned_constant: "use np.uint64",
}
IN_KERNELS = {
    register_in_kernel: "inside a vector function",
    gm_in_vector_function: "GM",
    scalar_barrier: "PIPE_V",
}
ONLY_COMPILED = (
    *(numpy_function, captured_array, impure_call, rounded_to_digits),
    *(keyword_of_builtin, changed_list, attribute_of_integer),
)


@pytest.mark.parametrize("step", [False, True], ids=["compiled", "step"])
@pytest.mark.parametrize("function", [*IN_VECTOR_FUNCTIONS, *IN_KERNELS], ids=lambda f: f.__name__)
def test_refusal_names_the_line_and_the_cause(function, step):
    call = vreg.kernel(function)[1] if function in IN_KERNELS else vreg.vf(function)
    if step and function in ONLY_COMPILED:
        with (
            vreg.options(step=True),
            pytest.raises(AttributeError) if function is attribute_of_integer else nullcontext(),
        ):
            call(np.zeros(64, np.float32), 1)
        return
    lines, first = inspect.getsourcelines(function)
    cause = (IN_VECTOR_FUNCTIONS | IN_KERNELS)[function]
    with pytest.raises(vreg.KernelError, match=cause) as caught, vreg.options(step=step):
        call(np.zeros(64, np.float32), 1)
    assert caught.value.filename == __file__
    assert caught.value.lineno == first + next(i for i, line in enumerate(lines) if "# here" in line)
    assert len(str(caught.value).splitlines()) < (20 if function is recursive else 7)


def test_a_deep_chain_of_calls_is_refused():
    scope = {}
    exec("def g0(): pass\n" + "".join(f"def g{i + 1}(): g{i}()\n" for i in range(200)), scope)
    with pytest.raises(vreg.KernelError, match="more than 32 deep\n"):
        vreg.kernel(scope["g200"])[1]()
    vreg.kernel(scope["g31"])[1]()


def test_a_vendor_name_that_vreg_lacks_is_not_modelled():
    with pytest.raises(vreg.NotModelled, match="no `LoadData`"):
        vreg.kernel(lambda x: vreg.LoadData(x, x))[1](np.zeros(8, np.float32))


def test_a_vector_function_returns_nothing():
    with pytest.raises(vreg.KernelError, match="returns a value"):
        vreg.vf(lambda n: n)(1)


def test_instructions_belong_in_kernels():
    with pytest.raises(vreg.KernelError, match="inside a @vreg"):
        Reg.CreateMask(np.float32)
