"""Interleaved pairs of measurements, and running pitot for them."""

import json
import math
import statistics
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

PITOT = Path(__file__).resolve().parents[2] / "build/bin/pitot"

# Student's t at 97.5%, by degrees of freedom. Between entries the larger t is taken.
STUDENT_T = {
    1: 12.706,
    2: 4.303,
    3: 3.182,
    4: 2.776,
    5: 2.571,
    7: 2.365,
    9: 2.262,
    14: 2.145,
    19: 2.093,
    29: 2.045,
}


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def text(self) -> str:
        return f"{self.value:.2f} ({self.low:.2f} to {self.high:.2f})"


def estimate(samples: list[float]) -> Estimate:
    """The geometric mean, with a 95% t interval on the logarithms."""
    logs = [math.log(sample) for sample in samples]
    t = STUDENT_T[max(degrees for degrees in STUDENT_T if degrees < len(logs))]
    mean, reach = statistics.mean(logs), t * statistics.stdev(logs) / math.sqrt(len(logs))
    return Estimate(math.exp(mean), math.exp(mean - reach), math.exp(mean + reach))


@dataclass(frozen=True)
class Comparison:
    ratio: Estimate
    ours: float
    theirs: float


@dataclass(frozen=True)
class Line:
    name: str
    figure: Estimate
    target: float
    at_least: bool
    detail: str

    def verdict(self) -> str:
        above, below = self.figure.low >= self.target, self.figure.high <= self.target
        if not above and not below:
            return "undecided"
        return "met" if above == self.at_least else "MISSED"


def compare(ours: Callable[[], float], theirs: Callable[[], float], pairs: int) -> Comparison:
    """The two take turns to go first, so that drift and warm caches favour neither."""
    figures = []
    for pair in range(pairs):
        if pair % 2 == 0:
            figures.append((ours(), theirs()))
        else:
            other = theirs()
            figures.append((ours(), other))
    return Comparison(
        estimate([a / b for a, b in figures]),
        statistics.geometric_mean(a for a, _ in figures),
        statistics.geometric_mean(b for _, b in figures),
    )


def output_of(*command: str, timeout: float = 600) -> str:
    run = subprocess.run(command, capture_output=True, text=True, timeout=timeout)
    if run.returncode != 0:
        raise RuntimeError(f"{' '.join(command)} exited with {run.returncode}: {run.stderr}")
    return run.stdout


def pitot_metric(scratch: Path, metric: str, *words: str) -> float:
    """One trial of one point."""
    text = output_of(str(PITOT), "run", *words, "--trials=1", "--format=json", f"--store={scratch / 'store'}")
    return float(json.loads(text)["results"][0]["metrics"][metric]["value"])
