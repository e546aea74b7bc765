"""The names and numbers of dtypes and formats. Dtypes go by the names that test sheets use."""

import re
from pathlib import Path

from vreg.host.errors import BadCase

INCLUDE = Path(__file__).parent / "include"

_dtypes, _formats = (
    {name: int(number) for name, number in re.findall(r"X\((\w+), (\d+)\)", part)}
    for part in (INCLUDE / "numbers.h").read_text().split("VREG_FORMATS")
)
_RENAMED = {"FLOAT": "float32", "DOUBLE": "float64", "BF16": "bfloat16"}
_ALIASES = {"float": "float32", "double": "float64", "half": "float16", "bf16": "bfloat16"}
_KERNEL_TYPES = {
    "float32": "float",
    "float16": "half",
    "float64": "double",
    "bool": "bool",
    "complex32": "complex32",
    "complex64": "complex64",
    "complex128": "complex128",
    "int4": "int4b_t",
    "uint1": "uint8_t",
    "float8_e4m3fn": "fp8_e4m3fn_t",
    "float8_e5m2": "fp8_e5m2_t",
    "float8_e8m0": "fp8_e8m0_t",
    "float4_e2m1": "fp4x2_e2m1_t",
    "float4_e1m2": "fp4x2_e1m2_t",
}

DTYPE_MACROS = {_RENAMED.get(name, name.lower()): f"DT_{name}" for name in _dtypes}
DTYPE_NUMBERS = {dtype: _dtypes[macro[3:]] for dtype, macro in DTYPE_MACROS.items()}
DTYPES = {number: dtype for dtype, number in DTYPE_NUMBERS.items()}
FORMAT_NUMBERS = _formats
FORMATS = {number: name for name, number in _formats.items()}
CONSTANTS = {f"DT_{name}": number for name, number in _dtypes.items()} | {
    f"FORMAT_{name}": number for name, number in _formats.items()
}


def dtype_name(dtype: str) -> str:
    """The usual name of a dtype that has several."""
    dtype = _ALIASES.get(dtype, dtype)
    if dtype not in DTYPE_NUMBERS:
        raise BadCase(f"{dtype!r} is not a dtype")
    return dtype


def kernel_type(dtype: str) -> str:
    """The dtype as a kernel spells it."""
    return _KERNEL_TYPES.get(dtype, f"{dtype}_t")


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()
