"""Times a framework's training steps. pitot reads the lines that begin with its name."""

import importlib
import math
import os
import platform
import sys
import time
import traceback

from job import Job, RefusalError, Trainer, read_job
from networks import NETWORKS, Network

OUT_OF_MEMORY = (
    "out of memory",
    "oom when",
    "can't allocate memory",
    "failed to allocate",
    "bad_alloc",
    "resourceexhausted",
    "memoryerror",
)


def say(kind: str, name: str, value: object) -> None:
    # It begins a line, whatever the framework has left unfinished.
    print(f"\npitot: {kind} {name} {' '.join(str(value).split())[:400]}", flush=True)


def finite_loss(trainer: Trainer, when: str) -> float:
    loss = trainer.finish()
    if not math.isfinite(loss):
        raise RefusalError("wrong-data", f"the loss is {loss} after {when}")
    return loss


def make_trainer(job: Job, network: Network) -> Trainer:
    try:
        driver = importlib.import_module(f"{job.framework}_driver")
    except (ImportError, OSError) as error:
        raise RefusalError("absent", f"{sys.executable} has no working {job.framework} ({error})") from error
    trainer: Trainer = driver.Driver(job, network)
    if trainer.weights != network.weights():
        raise RefusalError(
            "error", f"{job.model} has {trainer.weights} weights in place of {network.weights()}"
        )
    return trainer


def train(job: Job) -> None:
    network = NETWORKS[job.model]()
    trainer = make_trainer(job, network)
    # It needs NumPy, which is missing where the framework is.
    from images import batches_for

    batches = batches_for(job, network.layers[0].side)
    trainer.load(*next(batches))

    def take_steps(count: int) -> float:
        waiting = 0.0
        for _ in range(count):
            trainer.step()
            if job.images:
                asked = time.perf_counter()
                batch = next(batches)
                waiting += time.perf_counter() - asked
                trainer.load(*batch)
        return waiting

    take_steps(job.warmups)
    finite_loss(trainer, "the warm-up")
    start = time.perf_counter()
    waiting = take_steps(job.steps)
    loss = finite_loss(trainer, f"{job.warmups + job.steps} steps")
    seconds = time.perf_counter() - start

    # The backward pass finds two gradients, each for as much work as the forward one.
    flops = network.forward_flops() * (1 if job.forward_only else 3)
    for name, figure in {"seconds": seconds, "waiting": waiting, "loss": loss, "flops": flops}.items():
        say("figure", name, figure)
    for name, fact in {
        **trainer.facts,
        "python": platform.python_version(),
        "weights": trainer.weights,
    }.items():
        say("fact", name, fact)


def main() -> int:
    job = read_job()
    try:
        train(job)
    except RefusalError as refusal:
        say("problem", refusal.kind, refusal)
    except Exception as error:
        traceback.print_exc()
        text = f"{type(error).__name__}: {error}"
        if any(sign in text.lower() for sign in OUT_OF_MEMORY):
            say("problem", "too-large", f"{job.framework} ran out of memory with a batch of {job.batch}")
        else:
            say("problem", "error", f"{job.framework} failed with {text}")
    else:
        return 0
    return 1


if __name__ == "__main__":
    # Frameworks' own exits can wait for their threads, or for peers that are gone.
    os._exit(main())
