import platform
import subprocess
import sys

import pytest

# As XLA does: an aligned block for each call, and a small allocation that outlives it.
CALLS = """
import ctypes, psutil
from actlab.training import heap
heap.keep_freed_memory()
libc, size = ctypes.CDLL(None), 2**27
libc.aligned_alloc.restype = libc.malloc.restype = ctypes.c_void_p
scratch, process = heap.Scratch(size), psutil.Process()
before, peak, places = process.memory_info().rss, 0, set()
for _ in range(6):
    scratch.prepare()
    block = libc.aligned_alloc(64, ctypes.c_size_t(size))
    ctypes.memset(block, 1, size)
    peak = max(peak, process.memory_info().rss - before)
    places.add(block // size)
    libc.free(ctypes.c_void_p(block))
    libc.malloc(ctypes.c_size_t(2**20))  # leaves too little for the next
print(len(places), peak / size)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is tuned")
def test_a_scratch_block_that_moves_leaves_no_copy_resident():
    printed = subprocess.run([sys.executable, "-c", CALLS], capture_output=True, check=True).stdout
    places, blocks_resident = map(float, printed.split())
    assert places > 1
    assert blocks_resident < 1.5
