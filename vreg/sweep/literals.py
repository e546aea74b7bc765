"""Values as sheets and `--attr` spell them. The text is parsed, and never run."""

import ast
import math
from typing import Any

import numpy as np

from vreg import dtypes
from vreg.dtypes import DType

WORDS = {"nan": math.nan, "inf": math.inf, "true": True, "false": False}
DTYPE_ALIASES: dict[str, Any] = {
    "half": "float16",
    "fp16": "float16",
    "bf16": "bfloat16",
    "float": "float32",
    "fp32": "float32",
    "fp64": "float64",
    "c32": dtypes.C32,
    "c64": "complex64",
    "c128": "complex128",
    "float8_e8m0": dtypes.E8M0,
    "float4_e2m1": "float4_e2m1fn",
    "float4_e1m2": dtypes.E1M2X2,
    "hifloat8": dtypes.HIF8,
}


def parse_literal(text: str) -> Any:
    """A Python literal, which may also hold nan, inf and float('inf'). Any other bare word is a string."""
    try:
        return _value(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        shown = text if len(text) <= 60 else text[:57] + "..."
        raise ValueError(f"{shown!r} is not a Python literal") from None


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.Constant(value=None | int() | float() | str() as value):
            return value
        case ast.Name(id=word):
            return WORDS.get(word.lower(), word)
        case ast.Tuple(elts=items):
            return tuple(map(_value, items))
        case ast.List(elts=items):
            return list(map(_value, items))
        case ast.Dict(keys=keys, values=values):
            return dict(zip(map(_value, keys), map(_value, values), strict=True))
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_value(operand)
        case ast.UnaryOp(op=ast.UAdd(), operand=operand):
            return +_value(operand)
        case ast.Call(func=ast.Name(id="float"), args=[ast.Constant(value=str() as word)], keywords=[]):
            return float(word)
    raise ValueError


def parse_attribute(text: str) -> Any:
    """A literal if the text is one, and otherwise the text."""
    try:
        return parse_literal(text)
    except ValueError:
        return text


def format_attribute(value: Any) -> str:
    """The text that `parse_attribute` turns back into the value."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, np.dtype | type):
        value = dtypes.name(np.dtype(value))
    return value if isinstance(value, str) and parse_attribute(value) == value else repr(value)


def parse_dtype(name: str) -> DType:
    """A numeric type by NumPy's, ml_dtypes' or the vendor's name."""
    word = name.strip().lower()
    vendors = {vendor: dtype for dtype, vendor in dtypes.VENDOR_NAMES.items()}
    try:
        dtype = np.dtype(DTYPE_ALIASES.get(word, vendors.get(word, word if word.isidentifier() else "?!")))
    except TypeError:
        dtype = np.dtype(object)
    if dtype.kind in "OSUTMm" or (dtype.type is np.void and dtype not in dtypes.ELEMENTS):
        raise ValueError(f"{name!r} is not a dtype that vreg knows")
    return dtype
