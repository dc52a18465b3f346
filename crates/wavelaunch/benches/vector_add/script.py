"""Has the package in argv[1] tune the kernel in argv[2], and prints what main.rs does of its own search."""

import importlib
import sys
import time

import numpy

package, kernel = sys.argv[1:]
tuner = importlib.import_module(package)

if package == "kernel_tuner":
    import cupy

    # CuPy cuts a GPU's UUID short at a zero byte, and Kernel Tuner then refuses to start.
    describe = cupy.cuda.runtime.getDeviceProperties

    def describe_with_whole_uuid(device):
        facts = describe(device)
        return {**facts, "uuid": facts["uuid"][:16].ljust(16, b"\0")}

    cupy.cuda.runtime.getDeviceProperties = describe_with_whole_uuid

SIZE = 10_000_000
a = (numpy.arange(SIZE) % 1013).astype(numpy.float32) / 7
b = (numpy.arange(SIZE) % 997).astype(numpy.float32) / 3
params = {"block_size_x": list(range(32, 1025, 32)), "elements": [1, 2, 3, 4, 6, 8]}
arguments = [numpy.zeros_like(a), a, b, numpy.int32(SIZE)]

began = time.perf_counter()
results, _ = tuner.tune_kernel(
    "vector_add",
    kernel,
    SIZE,
    arguments,
    params,
    grid_div_x=["block_size_x", "elements"],
    lang="cupy",
    quiet=True,
)
seconds = time.perf_counter() - began
best = min(results, key=lambda result: result["time"])
print(seconds, len(results), best["block_size_x"], best["elements"])
