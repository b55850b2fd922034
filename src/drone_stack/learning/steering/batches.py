"""Streams labelled frames from disk as batches. A missing label is NaN."""

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch

from drone_stack.core.geometry import Array
from drone_stack.learning.steering import augment
from drone_stack.learning.steering.recipes import Recipe
from drone_stack.learning.steering.samples import Sample
from drone_stack.learning.trainer import Batch
from drone_stack.perception.model_file import Card, prepare
from drone_stack.perception.steering.clearance import STRIPS
from drone_stack.recordings.images import read_image

CACHE_BYTES = 2_000_000_000
SIZE_POWER = 0.6  # a set's share of an epoch grows this slowly, so that small real sets count
MIRROR_PAIRS = 1  # in a batch, at most
NOISY_SHARE = 1 / 6  # of a batch's frames, which are shown again in heavy noise


def mirrored(sample: Sample) -> Sample:
    return sample._replace(yaw_rate=-sample.yaw_rate, room=sample.room and sample.room[::-1])


def _only_collision(sample: Sample) -> bool:
    return sample.real and math.isnan(sample.yaw_rate)


def collate(images: Sequence[Array], samples: Sequence[Sample]) -> Batch:
    return {
        "pixels": torch.from_numpy(np.stack(images)).float(),
        "yaw_rate": torch.tensor([sample.yaw_rate for sample in samples]).float(),
        "collision": torch.tensor([sample.collision for sample in samples]).float(),
        "log_room": torch.tensor([s.room or (math.nan,) * STRIPS for s in samples]).float().log(),
    }


class Batches:
    def __init__(self, sets: Sequence[Sequence[Sample]], recipe: Recipe, card: Card, seed: int):
        self._sets, self._recipe, self._seed = sets, recipe, seed
        frame_bytes = card.width * card.height * (1 if card.colour == "grey" else 3)

        @lru_cache(CACHE_BYTES // frame_bytes)
        def load(path: Path) -> Array:
            return prepare(read_image(path), card)

        self._load = load
        sizes = np.array([len(samples) for samples in sets])
        self._quotas = np.ceil(sizes**SIZE_POWER / (sizes**SIZE_POWER).sum() * sizes.sum())

    def epoch(self, number: int) -> list[Sample]:
        rng = np.random.default_rng([self._seed, number])
        drawn = [
            samples[index]
            for samples, quota in zip(self._sets, self._quotas, strict=True)
            for index in np.resize(rng.permutation(len(samples)), int(quota)).tolist()
        ]
        return [drawn[index] for index in rng.permutation(len(drawn))]

    def plain(self, samples: Sequence[Sample]) -> Batch:
        return collate([self._load(sample.path) for sample in samples], samples)

    def __call__(self, first_step: int) -> Iterator[Batch]:
        """A step's batch depends only on the seed, so a resumed run sees what it would have."""
        size = self._recipe.batch
        first_epoch, skipped = divmod(first_step * size, int(self._quotas.sum()))
        epochs = map(self.epoch, itertools.count(first_epoch))
        stream = itertools.islice(itertools.chain.from_iterable(epochs), skipped, None)
        for step in itertools.count(first_step):
            samples = list(itertools.islice(stream, size))
            rng = np.random.default_rng([self._seed, 1, step])
            yield self._augmented(samples, rng) if self._recipe.augment else self.plain(samples)

    def _augmented(self, samples: list[Sample], rng: np.random.Generator) -> Batch:
        originals = [self._load(sample.path) for sample in samples]
        images, plain = [], []
        for index, (image, sample) in enumerate(zip(originals, samples, strict=True)):
            blocked = sample.collision == 1
            if sample.real:  # coming closer may block a free view, but clears none
                image = augment.reframed(image, rng, 1.8 if blocked else 1.35)
                if blocked and _only_collision(sample) and rng.random() < 0.4:
                    image = augment.pasted(image, originals[index - 1], rng)
            if rng.random() < 0.5:
                image, samples[index] = image[:, ::-1], mirrored(sample)
            images.append(augment.relit(image, rng))
            plain.append(image)
        real = [index for index, sample in enumerate(samples) if sample.real]
        # Frames with no steering label can still teach that a mirror reverses it.
        pairs = [i for i, sample in enumerate(samples) if _only_collision(sample)]
        pairs = pairs[:MIRROR_PAIRS]
        # Risk is learnt from the clean twin, since labels would teach that noise itself is risk.
        twins = range(round(NOISY_SHARE * len(samples)))
        images += [augment.speckled(plain[index], rng) for index in twins]
        samples += [samples[index]._replace(collision=math.nan) for index in twins]
        images += [images[index][:, ::-1] for index in pairs]
        samples += [mirrored(samples[index]) for index in pairs]
        batch = collate(images, samples) | {"mirrors_of": torch.tensor(pairs, dtype=torch.long)}
        batch["noisy"] = len(originals) + torch.tensor(twins, dtype=torch.long)
        if real:
            batch["real"] = torch.tensor(real)
            batch["real_pixels"] = torch.from_numpy(np.stack([plain[i] for i in real])).float()
        return batch
