"""The machine that vreg emulates, as plain data."""

from dataclasses import dataclass

REGISTER_BYTES = 256
BLOCK_BYTES = 32
PHYSICAL_UB_BYTES = 256 * 1024
MAX_CORES = 65535


@dataclass(frozen=True)
class Chip:
    """An Ascend 950 part. Fields after `cores` are values that the vendor leaves open.

    ub_size: usable bytes of each core's unified buffer (UB).
    cores:   vector cores. A launch may have more blocks, unless it calls SyncAll.
    poison:  the byte that fresh buffers, workspaces and registers hold.
    ctrl:    the CTRL register at kernel entry. Bit 60 makes the global bits decide saturation,
             and bit 48 selects inf/NaN rather than saturation for half arithmetic and float casts.
             Making a TPipe resets every bit but 48.
    """

    ub_size: int = 253952
    cores: int = 64
    poison: int = 0xCD
    ctrl: int = 1 << 60 | 1 << 48 | 1 << 3

    def __post_init__(self) -> None:
        limits = {
            "ub_size": (BLOCK_BYTES, PHYSICAL_UB_BYTES),
            "cores": (1, MAX_CORES),
            "poison": (0, 255),
            "ctrl": (0, 2**63 - 1),
        }
        for name, (low, high) in limits.items():
            value = getattr(self, name)
            if not hasattr(value, "__index__") or not low <= value <= high:
                raise ValueError(f"Chip.{name} must be an integer from {low} to {high}, not {value!r}")
        if self.ctrl >> 6 & 7:
            raise ValueError("Chip.ctrl must have bits 6 to 8 clear: a kernel starts with atomic copies off")
        if self.ub_size % BLOCK_BYTES:
            raise ValueError(f"Chip.ub_size must be a multiple of {BLOCK_BYTES}, not {self.ub_size}")
