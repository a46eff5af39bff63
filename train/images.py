"""Batches of images: one of noise, or those of a folder, decoded ahead on all CPUs."""

import itertools
import os
import random
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy
from job import Job, RefusalError
from networks import CLASSES

Batch = tuple[Any, Any]
SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp")
BATCHES_AHEAD = 2


def list_images(folder: Path) -> list[tuple[Path, int]]:
    """Each with its class, which its folder gives. Hidden files, such as macOS's ._ ones, are no images."""
    if not folder.is_dir():
        raise RefusalError("invalid-point", f"images: {folder} is not a folder")
    found = []
    classes: dict[str, int] = {}
    for place, folders, names in os.walk(folder, followlinks=True):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if name.lower().endswith(SUFFIXES) and not name.startswith("."):
                found.append((Path(place, name), classes.setdefault(place, len(classes) % CLASSES)))
    if not found:
        raise RefusalError("invalid-point", f"images: {folder} has no JPEG or PNG files")
    return found


def decode(path: Path, side: int, chance: random.Random | None) -> Any:
    """The central square or, with `chance`, a random part that is flipped and tinted."""
    try:
        from PIL import Image, ImageEnhance, ImageOps
    except ImportError as error:
        raise RefusalError("absent", "real images need the Python package pillow") from error
    try:
        with Image.open(path) as file:
            image = file.convert("RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise RefusalError("invalid-point", f"images: {path} cannot be read ({error})") from error
    if chance is None:
        return numpy.asarray(ImageOps.fit(image, (side, side), Image.Resampling.BILINEAR))
    width, height = (length * chance.uniform(0.3, 0.999) for length in image.size)
    left, top = chance.uniform(0, image.width - width), chance.uniform(0, image.height - height)
    image = image.resize((side, side), Image.Resampling.BILINEAR, (left, top, left + width, top + height))
    if chance.random() < 0.5:
        image = ImageOps.mirror(image)
    for enhancer in (ImageEnhance.Brightness, ImageEnhance.Color, ImageEnhance.Contrast):
        image = enhancer(image).enhance(chance.uniform(0.6, 1.4))
    return numpy.asarray(image)


def real_batches(job: Job, side: int, count: int) -> Iterator[Batch]:
    files = list_images(Path(job.images))
    chance = random.Random(job.seed + job.rank)
    chance.shuffle(files)
    pool = ThreadPoolExecutor(max(1, len(os.sched_getaffinity(0)) // job.neighbours))
    ahead: deque[tuple[Future[Any], int]] = deque()
    for path, label in itertools.cycle(files):
        own = random.Random(chance.random()) if job.distortions else None
        ahead.append((pool.submit(decode, path, side, own), label))
        if len(ahead) == count * BATCHES_AHEAD:
            images, labels = zip(*(ahead.popleft() for _ in range(count)), strict=True)
            yield numpy.stack([image.result() for image in images]), numpy.array(labels)


def batches_for(job: Job, side: int) -> Iterator[Batch]:
    count = job.batch * len(job.devices)
    if job.images:
        return real_batches(job, side, count)
    chance = numpy.random.default_rng(job.seed + job.rank)
    return itertools.repeat(
        (chance.integers(0, 256, (count, side, side, 3), numpy.uint8), chance.integers(0, CLASSES, count))
    )
