"""Have glibc serve a CPU program's scratch memory cheaply, without piling up old copies of it."""

import ctypes
import mmap
import platform
import time

_TRIM_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -4, -8  # from malloc.h
_ALIGNMENT_PADDING = 96  # what glibc adds to a request for a block aligned to 64 bytes
_LARGE_BYTES = 2**26
_FREEING_SECONDS = 0.05  # XLA frees the last call's block a moment after its results are ready

_glibc: ctypes.CDLL | None = None  # set once freed memory is kept
_heap_start = 0


def keep_freed_memory() -> None:
    """Have glibc reuse large blocks. By default it returns each to the kernel, and a CPU step then
    spends much of its time in page faults. For processes of our own, before they start threads.
    """
    global _glibc, _heap_start
    if _glibc is None and platform.libc_ver()[0] == "glibc":
        _glibc = ctypes.CDLL(None)
        _glibc.malloc.restype = _glibc.sbrk.restype = ctypes.c_void_p
        _heap_start = _glibc.sbrk(None) // mmap.PAGESIZE * mmap.PAGESIZE
        for option, value in ((_TRIM_THRESHOLD, -1), (_MMAP_MAX, 0), (_ARENA_MAX, 1)):
            _glibc.mallopt(option, value)


def is_large(size: int) -> bool:
    return size >= _LARGE_BYTES


class Scratch:
    """The one large block that XLA allocates for each call of any of a network's programs.

    A freed aligned block is often just too small for the same request, and another program's may
    go elsewhere. glibc then moves on while the old pages stay resident: gigabytes, for VGG-16.
    """

    def __init__(self) -> None:
        self._address = 0

    def prepare(self, size: int) -> None:
        """Before a call: if the block is about to move, give the kernel all free pages back."""
        if _glibc is None or not is_large(size) or not self._would_move(_glibc, size):
            return
        time.sleep(_FREEING_SECONDS)
        if self._would_move(_glibc, size):
            _glibc.malloc_trim(None)
            self._address = _next_address(_glibc, size)
            # Huge pages come back eight times faster.
            length = ctypes.c_size_t(_glibc.sbrk(None) - _heap_start)
            _glibc.madvise(ctypes.c_void_p(_heap_start), length, getattr(mmap, "MADV_HUGEPAGE", 0))

    def _would_move(self, glibc: ctypes.CDLL, size: int) -> bool:
        return is_large(abs(_next_address(glibc, size) - self._address))


def _next_address(glibc: ctypes.CDLL, size: int) -> int:
    address = glibc.malloc(ctypes.c_size_t(size + _ALIGNMENT_PADDING)) or 0
    glibc.free(ctypes.c_void_p(address))
    return address
