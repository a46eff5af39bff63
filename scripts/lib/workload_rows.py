"""The rows of scripts/peers for the workloads."""

import ctypes
import json
import os
import random
import struct
import time
from pathlib import Path

from pairs import PITOT, Line, compare, estimate, output_of, pitot_metric


def tuned_hpcg(scratch: Path, pairs: int) -> list[Line]:
    """Both are two ranks, with one core each."""

    def row(grid: int) -> Line:
        def rate(variant: str) -> float:
            words = [
                "hpcg",
                "device=host",
                f"grid={grid}",
                "ranks=2",
                "threads=1",
                f"variant={variant}",
                "time=2s",
            ]
            return pitot_metric(scratch, "flops", *words)

        found = compare(lambda: rate("tuned"), lambda: rate("reference"), max(2, pairs // 3))
        detail = f"{found.ours / 1e9:.2f} against {found.theirs / 1e9:.2f} GFLOP/s"
        return Line(f"hpcg: tuned / reference at {grid}", found.ratio, 1.3, True, detail)

    return [row(64), row(104)]


def stencil_roofline(scratch: Path, pairs: int) -> list[Line]:
    """Each trial measures its own roof, just before the stencil."""

    def row(precision: str) -> Line:
        words = ["run", "stencil2d", "device=host", f"precision={precision}", "iterations=200", "--trials=1"]
        texts = [
            output_of(str(PITOT), *words, "--format=json", f"--store={scratch / 'store'}")
            for _ in range(pairs)
        ]
        results = [json.loads(text)["results"][0] for text in texts]
        rates = [result["metrics"]["flops"]["value"] for result in results]
        share = estimate(
            [rate / result["ceiling"]["value"] for rate, result in zip(rates, results, strict=True)]
        )
        return Line(
            f"stencil2d: {precision} / roofline",
            share,
            0.8,
            True,
            f"{estimate(rates).value / 1e9:.1f} GFLOP/s",
        )

    return [row("single"), row("double")]


def gemm_against_openblas(scratch: Path, pairs: int) -> list[Line]:
    """The same product in a bare loop, after one call to warm up."""
    n, blas = 2048, ctypes.CDLL("libopenblas.so.0")
    blas.openblas_set_num_threads(len(os.sched_getaffinity(0)))
    numbers = struct.pack(f"{n * 16}f", *(random.uniform(-1, 1) for _ in range(n * 16))) * (n // 16)
    a, b, c = (ctypes.create_string_buffer(numbers) for _ in range(3))

    def multiply() -> None:
        blas.cblas_sgemm(102, 112, 111, n, n, n, ctypes.c_float(1), a, n, b, n, ctypes.c_float(0), c, n)

    def directly() -> float:
        multiply()
        start, products = time.perf_counter(), 0
        while time.perf_counter() - start < 1:
            multiply()
            products += 1
        return 2 * n**3 * products / (time.perf_counter() - start)

    found = compare(
        lambda: pitot_metric(scratch, "flops", "gemm", "device=host", f"n={n}", "time=1s"), directly, pairs
    )
    detail = f"{found.ours / 1e9:.0f} against {found.theirs / 1e9:.0f} GFLOP/s"
    return [Line("gemm: single / OpenBLAS directly", found.ratio, 0.97, True, detail)]
