"""The addresses and the log of platform/trace.c."""

import numpy as np

SAVED_RAX, SAVED_RCX, _, TARGET, LOG_END, _, _, DISPATCH = range(0x10000000, 0x10000040, 8)
SPILLED = 0x10000040
"""Here the copies have 128 bytes of their own."""
BUFFERS = 0x18000000
EVENT = np.dtype([("value", "<u8"), ("probe", "<u4")])
MOST_EVENTS = 1 << 23
MOST_REPLACEMENTS = 1 << 15
