"""Times some of micro.rs's kernels with CuPy and Numba, and prints a line of JSON for each."""

import importlib.util
import json
import statistics
import sys
import time


def report(name, launch, wait, is_right):
    samples = []
    for _ in range(10):
        wait()
        start = time.perf_counter()
        launch()
        wait()
        samples.append(1e3 * (time.perf_counter() - start))
    assert is_right(), f"{name} gave a wrong result"
    print(json.dumps({"name": name, "kernel_ms": statistics.median(samples[1:])}), flush=True)


def inputs(side):
    import numpy

    return numpy.random.default_rng(0).integers(0, 8, (2, side * side)).astype("float64")


def with_cupy(side):
    import cupy

    a, b = inputs(side)
    x, y, out = cupy.asarray(a), cupy.asarray(b), cupy.empty(a.size)
    wait = cupy.cuda.Device().synchronize
    copy = lambda: out.data.copy_from_device(x.data, x.nbytes)
    report("copy, by the driver", copy, wait, lambda: (out.get() == a).all())
    triad = cupy.ElementwiseKernel("T a, T b", "T out", "out = a + 3 * b", "triad")
    report("triad, CuPy", lambda: triad(x, y, out), wait, lambda: (out.get() == a + 3 * b).all())
    report("dot, CuPy", lambda: x.dot(y), wait, lambda: float(x.dot(y)) == a.dot(b))
    # CuPy leaves TF32 off unless CUPY_TF32 is set.
    left, right, product = (each.astype("float32").reshape(side, side) for each in (x, y, out))
    first_row = a[:side] @ b.reshape(side, side)
    multiply = lambda: cupy.matmul(left, right, out=product)
    report("sgemm, cuBLAS through CuPy", multiply, wait, lambda: (product[0].get() == first_row).all())


def with_numba(side):
    from numba import cuda

    @cuda.jit
    def triad(out, a, b):
        i = cuda.grid(1)
        if i < out.size:
            out[i] = a[i] + 3 * b[i]

    a, b = inputs(side)
    x, y, out = cuda.to_device(a), cuda.to_device(b), cuda.device_array_like(a)
    launch = lambda: triad[(a.size + 255) // 256, 256](out, x, y)
    report("triad, Numba", launch, cuda.synchronize, lambda: (out.copy_to_host() == a + 3 * b).all())


for package, run in ("cupy", with_cupy), ("numba", with_numba):
    if importlib.util.find_spec(package):
        run(int(sys.argv[1]))
