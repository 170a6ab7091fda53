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


class Scratch:
    """The one large block that XLA allocates for each call of a program.

    A freed aligned block is often just too small for the same request, so glibc moves on to fresh
    pages while the old ones stay resident: a gigabyte at each move, for VGG-16.
    """

    def __init__(self, size: int) -> None:
        self.is_large = size >= _LARGE_BYTES
        self._size, self._address = size, 0

    def prepare(self) -> None:
        """Before a call: if the block is about to move, give the kernel all free pages back."""
        if _glibc is None or not self.is_large or not self._would_move(_glibc):
            return
        time.sleep(_FREEING_SECONDS)
        if self._would_move(_glibc):
            _glibc.malloc_trim(None)
            self._address = self._next_address(_glibc)
            # Huge pages come back eight times faster.
            length = ctypes.c_size_t(_glibc.sbrk(None) - _heap_start)
            _glibc.madvise(ctypes.c_void_p(_heap_start), length, getattr(mmap, "MADV_HUGEPAGE", 0))

    def _would_move(self, glibc: ctypes.CDLL) -> bool:
        return abs(self._next_address(glibc) - self._address) > _LARGE_BYTES

    def _next_address(self, glibc: ctypes.CDLL) -> int:
        address = glibc.malloc(ctypes.c_size_t(self._size + _ALIGNMENT_PADDING)) or 0
        glibc.free(ctypes.c_void_p(address))
        return address
