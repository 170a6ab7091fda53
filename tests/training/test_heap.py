import platform
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is tuned")

# `call` does as XLA does: it takes an aligned block, fills it and frees it.
SETUP = """
import ctypes, psutil
from actlab.training import heap
heap.keep_freed_memory()
libc, size = ctypes.CDLL(None), 2**27
libc.aligned_alloc.restype = libc.malloc.restype = ctypes.c_void_p
scratch, process = heap.Scratch(), psutil.Process()
before, peaks, places = process.memory_info().rss, [], set()
def call(length):
    scratch.prepare(length)
    block = libc.aligned_alloc(64, ctypes.c_size_t(length))
    ctypes.memset(block, 1, length)
    peaks.append((process.memory_info().rss - before) / size)
    places.add(block // size)
    libc.free(ctypes.c_void_p(block))
"""


def places_and_blocks_resident(calls):
    script = f"{SETUP}{calls}print(len(places), max(peaks))"
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    return map(float, printed.split())


def test_a_scratch_block_that_moves_leaves_no_copy_resident():
    places, resident = places_and_blocks_resident("""
for _ in range(6):
    call(size)
    libc.malloc(ctypes.c_size_t(2**20))  # leaves too little for the next
""")
    assert places > 1
    assert resident < 1.5


def test_training_and_evaluation_do_not_both_stay_resident():
    places, resident = places_and_blocks_resident("""
gap = libc.malloc(ctypes.c_size_t(size + 2**24))  # fits the smaller block alone
libc.malloc(ctypes.c_size_t(2**25))
libc.free(ctypes.c_void_p(gap))
for _ in range(3):
    call(2 * size)
    call(size)
""")
    assert places > 1
    assert resident < 2.5
