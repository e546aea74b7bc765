"""Step mode's run-time integer, which wraps at 64 bits as compiled code's does."""

import operator
from collections.abc import Callable
from typing import Any


def _int64(value: int) -> int:
    return Int64((value + 2**63) % 2**64 - 2**63)


def _wrapped(value: object) -> object:
    if isinstance(value, tuple):
        return tuple(map(_wrapped, value))
    return _int64(value) if type(value) is int else value


def _power(x: Any, y: Any) -> Any:
    return pow(x, y, 2**64) if isinstance(x, int) and isinstance(y, int) and y >= 0 else x**y


def _shift_left(x: Any, y: Any) -> Any:
    return x << (min(y, 64) if isinstance(x, int) and isinstance(y, int) else y)


def _operator(function: Callable[[Any, Any], Any]) -> tuple[Callable[..., Any], Callable[..., Any]]:
    def apply(*operands: object) -> object:
        result = function(*(int(each) if type(each) is Int64 else each for each in operands))
        return _wrapped(result) if all(isinstance(each, int) for each in operands) else result

    return apply, lambda x, y: apply(y, x)


class Int64(int):
    __slots__ = ()

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **keywords: Any) -> Any:
        """NumPy would take a subclass of int for an int64, and not for a Python integer."""
        plain = [int(each) if type(each) is Int64 else each for each in operands]
        is_operator = ufunc.__name__ == "power" and hasattr(plain[0], "dtype") and method == "__call__"
        if is_operator and not keywords:  # a scalar's `**` may round otherwise than an array's
            return plain[0] ** plain[1]
        return getattr(ufunc, method)(*plain, **keywords)

    __add__, __radd__ = _operator(operator.add)
    __sub__, __rsub__ = _operator(operator.sub)
    __mul__, __rmul__ = _operator(operator.mul)
    __truediv__, __rtruediv__ = _operator(operator.truediv)
    __floordiv__, __rfloordiv__ = _operator(operator.floordiv)
    __mod__, __rmod__ = _operator(operator.mod)
    __divmod__, __rdivmod__ = _operator(divmod)
    _raised, _as_exponent = _operator(_power)
    __lshift__, __rlshift__ = _operator(_shift_left)
    __rshift__, __rrshift__ = _operator(operator.rshift)
    __and__, __rand__ = _operator(operator.and_)
    __or__, __ror__ = _operator(operator.or_)
    __xor__, __rxor__ = _operator(operator.xor)
    __lt__, __gt__ = _operator(operator.lt)
    __le__, __ge__ = _operator(operator.le)
    __eq__ = _operator(operator.eq)[0]
    __ne__ = _operator(operator.ne)[0]
    __hash__ = int.__hash__

    def __pow__(self, exponent: object) -> object:  # type: ignore[override]
        return exponent.__rpow__(self) if type(exponent) is Int64 else self._raised(exponent)

    def __rpow__(self, base: object) -> object:  # type: ignore[override]
        if isinstance(base, int) and self < 0:  # compiled code has to know whether the result is a float
            raise ValueError("an integer to a negative power")
        return self._as_exponent(base)

    def __neg__(self) -> int:
        return _int64(-int(self))

    def __pos__(self) -> int:
        return self

    def __abs__(self) -> int:
        return _int64(abs(int(self)))

    def __invert__(self) -> int:
        return _int64(~int(self))
