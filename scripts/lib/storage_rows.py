"""The rows of scripts/peers for I/O to a device, and against DeepSpeed."""

import json
import os
import re
import time
from collections.abc import Callable
from pathlib import Path

from pairs import PITOT, Estimate, Line, compare, output_of, pitot_metric


def deepspeed(tool: str) -> list[str]:
    """Its tools call one another, and ninja, by name."""
    folder = os.environ["DEEPSPEED_BIN"]
    return ["env", f"PATH={folder}:{os.environ['PATH']}", f"{folder}/{tool}"]


def device_target(scratch: Path, pairs: int) -> list[Line]:
    """The device is the first of OpenCL's."""

    def io(*more: str) -> Callable[[], float]:
        words = ["io", f"dir={scratch}", "block=4M", "depth=8", "size=512M", "time=500ms", *more]
        return lambda: pitot_metric(scratch, "bandwidth", *words)

    def slower() -> float:
        return min(io()(), pitot_metric(scratch, "bandwidth", "copy", "to=opencl:0", "size=64M"))

    device = ["target=device", "device=opencl:0"]
    lines = []
    for name, other, target in [
        ("slower of disk, copy", slower, 0.9),
        ("unpipelined", io(*device, "pipeline=false"), 1.0),
    ]:
        found = compare(io(*device), other, pairs)
        detail = f"{found.ours / 1e9:.2f} against {found.theirs / 1e9:.2f} GB/s"
        lines.append(Line(f"device: ring / {name}", found.ratio, target, True, detail))
    return lines


def aio_against_ds_io(scratch: Path, pairs: int) -> list[Line]:
    """Both take the same flags, and neither flushes the drive's cache."""

    def speed(program: list[str], *more: str) -> Callable[[], float]:
        flags = [f"--folder={scratch}", "--io_size=400M", "--loops=5", *more]
        return lambda: float(re.findall(r"E2E \w+ Speed = (\S+)", output_of(*program, *flags))[0])

    ours = ["env", f"PITOT_STORE={scratch / 'store'}", str(PITOT), "as", "ds_io"]
    lines = []
    for name, flags in [("read", ["--read"]), ("write", [])]:
        found = compare(speed(ours, *flags), speed(deepspeed("ds_io"), *flags), max(2, pairs // 3))
        detail = f"{found.ours:.2f} against {found.theirs:.2f} GiB/s"
        lines.append(Line(f"ds-io: {name} / ds_io", found.ratio, 1.0, True, detail))
    return lines


def tune_against_ds_nvme_tune(scratch: Path, pairs: int) -> list[Line]:
    """One run of each on the throttled disk, since DeepSpeed's takes many minutes. It needs root.

    The two picks are then read in interleaved pairs, by one program.
    """
    disk = scratch / "disk"
    disk.mkdir()
    rig = [
        str(PITOT.parents[2] / "tests/rigs/throttled-disk"),
        str(disk),
        "env",
        f"PITOT_STORE={scratch / 'store'}",
    ]

    def tune(*program: str) -> tuple[float, Callable[[], float]]:
        began = time.monotonic()
        text = output_of(*rig, *program, f"--nvme_dir={disk}", f"--log_dir={scratch / 'logs'}", timeout=7200)
        took = time.monotonic() - began
        aio = json.loads(text[text.rindex("Best performance") :].split("\n", 1)[1])["aio"]
        pick = [
            f"block={aio['block_size']}",
            f"depth={aio['queue_depth']}",
            f"threads={aio.get('num_threads', aio.get('thread_count'))}",
            "submit=" + ("single" if aio["single_submit"] in (True, "true") else "batch"),
            "refill=" + ("overlap" if aio["overlap_events"] in (True, "true") else "drain"),
        ]
        run = [str(PITOT), "run", "io", f"dir={disk}", "engine=aio", "size=400M", "time=0", *pick]

        def read() -> float:
            document = json.loads(output_of(*rig, *run, "--trials=1", "--format=json"))
            return float(document["results"][0]["metrics"]["bandwidth"]["value"])

        return took, read

    our_time, our_pick = tune(str(PITOT), "as", "ds_nvme_tune")
    their_time, their_pick = tune(*deepspeed("ds_nvme_tune"))
    quicker = their_time / our_time
    found = compare(our_pick, their_pick, max(2, pairs // 4))
    times = f"{our_time:.0f} against {their_time:.0f} s, one run each"
    rates = f"{found.ours / 1e6:.0f} against {found.theirs / 1e6:.0f} MB/s"
    return [
        Line("ds-tune: times quicker", Estimate(quicker, quicker, quicker), 10, True, times),
        Line("ds-tune: our pick / its pick", found.ratio, 0.98, True, rates),
    ]
