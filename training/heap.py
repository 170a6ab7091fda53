"""Have glibc reuse a CPU program's scratch memory between calls, without piling up old copies."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -4, -8  # from malloc.h
_ALIGNMENT_PADDING = 96  # what glibc adds to a request for a block aligned to 64 bytes
_NEGLIGIBLE_BYTES = 2**26

_glibc: ctypes.CDLL | None = None  # set once freed memory is kept


def keep_freed_memory() -> None:
    """Have glibc reuse large blocks. By default it returns each to the kernel, and a CPU step then
    spends much of its time in page faults. For processes of our own, before they start threads.
    """
    global _glibc
    if platform.libc_ver()[0] == "glibc":
        _glibc = ctypes.CDLL(None)
        _glibc.malloc.restype = ctypes.c_void_p
        for option, value in ((_TRIM_THRESHOLD, -1), (_MMAP_MAX, 0), (_ARENA_MAX, 1)):
            _glibc.mallopt(option, value)


class Scratch:
    """The one large block that XLA allocates for each call of a program.

    A freed aligned block is often just too small for the same request, so glibc moves on to fresh
    pages while the old ones stay resident: a gigabyte at each move, for VGG-16.
    """

    def __init__(self, size: int) -> None:
        self._size, self._address = size, 0

    def prepare(self) -> None:
        """Before a call: if the block is about to move, give the kernel all free pages back."""
        if _glibc is None or self._size < _NEGLIGIBLE_BYTES:
            return
        address = _glibc.malloc(ctypes.c_size_t(self._size + _ALIGNMENT_PADDING)) or 0
        _glibc.free(ctypes.c_void_p(address))
        if abs(address - self._address) > _NEGLIGIBLE_BYTES:
            _glibc.malloc_trim(0)
            self._address = address
