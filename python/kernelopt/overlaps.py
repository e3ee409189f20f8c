"""Sets of a kernel's arguments that overlap, as the bits of `kernel.overlapping`."""

NONE, ALL = 0, (1 << 31) - 1
