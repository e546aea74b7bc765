import numpy as np

__golden__ = {"kernel": {"row_norm": "row_norm_golden"}}


def row_norm_golden(x, *, epsilon=1e-6, **kwargs):
    wide = x.astype(np.float64)
    return (wide / np.sqrt(np.sum(wide * wide, axis=-1, keepdims=True) + epsilon)).astype(x.dtype)
