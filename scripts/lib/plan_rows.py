"""The rows of scripts/peers that make transfer plans."""

import json
import random
import time
from pathlib import Path

from pairs import PITOT, Line, estimate, output_of


def random_graph(gpus: int, seed: int) -> list[list[int]]:
    """A random tree, and from none to nearly all of the other pairs."""
    chance = random.Random(seed)
    density, widest = chance.choice([0, 0.05, 0.1, 0.2, 0.4, 0.8]), chance.choice([1, 2, 4])
    links = [[0] * gpus for _ in range(gpus)]
    for a in range(1, gpus):
        parent = chance.randrange(a)
        for b in range(a):
            if b == parent or chance.random() < density:
                links[a][b] = links[b][a] = chance.randint(1, widest)
    return links


def planning(scratch: Path, pairs: int) -> list[Line]:
    """The slowest of five graphs for each pair asked for, made that many times again."""
    graph = scratch / "graph.json"

    def make(gpus: int, seed: int) -> tuple[float, float]:
        graph.write_text(json.dumps({"links": random_graph(gpus, seed)}))
        start = time.perf_counter()
        text = output_of(
            str(PITOT),
            "plan",
            "make",
            "all2all",
            f"--topology={graph}",
            "-o",
            str(scratch / "plan"),
            "--format=json",
        )
        return time.perf_counter() - start, json.loads(text)["ratio"]

    lines = []
    for gpus, target in [(16, 1), (32, 10)]:
        found = [make(gpus, seed) for seed in range(5 * pairs)]
        times = [make(gpus, found.index(max(found)))[0] for _ in range(pairs)]
        worst = max(ratio for _, ratio in found)
        detail = f"the slowest of {len(found)} graphs; the worst cost is {worst:.4f} of the bound"
        lines.append(Line(f"plan: seconds for {gpus} GPUs", estimate(times), target, False, detail))
    return lines
