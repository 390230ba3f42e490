"""Times some of micro.rs's kernels with CuPy and Numba, and prints a line of JSON for each."""

import importlib.util
import json
import statistics
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

LAUNCHES = 10
THREADS = 256


class Kernel(NamedTuple):
    name: str
    launch: Callable[[], object]
    is_right: Callable[[], bool]


class Events(NamedTuple):
    """A library's way to make an event, and to get the milliseconds between two."""

    create: Callable[[], Any]
    between: Callable[[Any, Any], float]

    def time(self, launch: Callable[[], object]) -> float:
        start, end = self.create(), self.create()
        start.record()
        launch()
        end.record()
        end.synchronize()
        return self.between(start, end)


def report(kernel: Kernel, events: Events) -> None:
    # The first launch compiles the kernel.
    samples = [events.time(kernel.launch) for _ in range(LAUNCHES)][1:]
    if not kernel.is_right():
        raise ArithmeticError(f"{kernel.name} gave a wrong result")
    print(json.dumps({"name": kernel.name, "kernel_ms": statistics.median(samples)}), flush=True)


def inputs(side: int) -> Any:
    import numpy

    return numpy.random.default_rng(0).integers(0, 8, (2, side * side)).astype("float64")


def with_cupy(side: int) -> Iterator[tuple[Kernel, Events]]:
    import cupy

    events = Events(cupy.cuda.Event, cupy.cuda.get_elapsed_time)
    a, b = inputs(side)
    x, y, out = cupy.asarray(a), cupy.asarray(b), cupy.empty(a.size)
    triad = cupy.ElementwiseKernel("T a, T b", "T out", "out = a + 3 * b", "triad")
    # CuPy leaves TF32 off unless CUPY_TF32 is set.
    left, right, product = (each.astype("float32").reshape(side, side) for each in (x, y, out))
    kernels = [
        Kernel(
            "copy, by the driver", lambda: out.data.copy_from_device(x.data, x.nbytes), lambda: (out.get() == a).all()
        ),
        Kernel("triad, CuPy", lambda: triad(x, y, out), lambda: (out.get() == a + 3 * b).all()),
        Kernel("dot, CuPy", lambda: x.dot(y), lambda: float(x.dot(y)) == a.dot(b)),
        Kernel(
            "sgemm, cuBLAS through CuPy",
            lambda: cupy.matmul(left, right, out=product),
            lambda: (product[0].get() == a[:side] @ b.reshape(side, side)).all(),
        ),
    ]
    yield from ((kernel, events) for kernel in kernels)


def with_numba(side: int) -> Iterator[tuple[Kernel, Events]]:
    from numba import cuda

    def triad(out: Any, a: Any, b: Any) -> None:
        i = cuda.grid(1)
        if i < out.size:
            out[i] = a[i] + 3 * b[i]

    a, b = inputs(side)
    x, y, out = cuda.to_device(a), cuda.to_device(b), cuda.device_array_like(a)
    launch = cuda.jit(triad)[(a.size + THREADS - 1) // THREADS, THREADS]
    kernel = Kernel("triad, Numba", lambda: launch(out, x, y), lambda: (out.copy_to_host() == a + 3 * b).all())
    yield kernel, Events(cuda.event, lambda start, end: start.elapsed_time(end))


def main(side: int) -> int:
    status = 0
    for package, kernels in ("cupy", with_cupy), ("numba", with_numba):
        if not importlib.util.find_spec(package):
            continue
        try:
            for kernel, events in kernels(side):
                report(kernel, events)
        except Exception:  # noqa: BLE001 - one library's failure must not cost the other's figures.
            traceback.print_exc()
            status = 1
    return status


sys.exit(main(int(sys.argv[1])))
