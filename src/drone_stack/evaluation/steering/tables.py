"""The tables of `evaluate steering`, for one model on one set of frames."""

import math
import time
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from drone_stack.core.geometry import Array
from drone_stack.core.progress import Progress, silent
from drone_stack.evaluation.steering import metrics
from drone_stack.evaluation.steering.corruptions import STRENGTHS, corrupted
from drone_stack.evaluation.steering.faithfulness import insertion_and_deletion
from drone_stack.evaluation.steering.judges import Contender
from drone_stack.evaluation.steering.metrics import Row
from drone_stack.learning.steering.samples import Labels, Sample, spread
from drone_stack.perception.denoiser import denoise
from drone_stack.perception.steering.judgement import Judgement
from drone_stack.perception.steering.saliency import heat_map
from drone_stack.recordings.images import read_image

MIRRORED_FRAMES = 500
EXPLAINED_FRAMES = 50  # for each task
TIMED_FRAMES = 50


class Evaluation:
    """Frames are judged one by one, with no evidence from their neighbours."""

    def __init__(
        self,
        model: Contender,
        samples: Sequence[Sample],
        labels: Labels = "ours",
        progress: Progress = silent,
    ) -> None:
        self._model, self._samples = model, samples
        self._labels, self._progress = labels, progress

    @cached_property
    def judgements(self) -> list[Judgement]:
        judged = []
        for sample in self._samples:
            judged.append(self._model(read_image(sample.path)))
            self._progress("judging", len(judged) / len(self._samples))
        return judged

    @cached_property
    def confusions(self) -> dict[str, Array]:
        return metrics.confusions(self._samples, self.judgements, self._labels)

    def tasks(self) -> list[Row]:
        return [metrics.summary(task, counts) for task, counts in self.confusions.items()]

    def classes(self) -> list[Row]:
        return [row for each in self.confusions.items() for row in metrics.class_rows(*each)]

    def scores(self) -> list[Row]:
        chosen = spread(range(len(self._samples)), MIRRORED_FRAMES)
        mirrors = [self._model(read_image(self._samples[i].path)[:, ::-1]) for i in chosen]
        mirror = metrics.correlation(
            [self.judgements[i].yaw_rate for i in chosen], [each.yaw_rate for each in mirrors]
        )
        cost = self._model.parameters
        return [
            metrics.errors(self._samples, self.judgements)
            | {"mirror_correlation": mirror, "parameters": cost.weights}
            | {"mflops": cost.flops / 1e6, "latency_ms": self._latency_ms()}
        ]

    def _latency_ms(self) -> float:
        """Median processor time, all threads added up, from a frame to its saliency picture."""
        times = []
        for sample in spread(self._samples, TIMED_FRAMES):
            image = read_image(sample.path)
            start = time.process_time()
            saliency = self._model(image).saliency
            if "collision" in saliency:
                heat_map(saliency["collision"], 128, 96)
            times.append(time.process_time() - start)
        return 1000 * float(np.median(times))

    def sweep(self) -> list[Row]:
        """`loss` is the share of the clean frames' macro-F1 that is lost."""
        cases = [("none", 0), *((kind, level) for kind in STRENGTHS for level in STRENGTHS[kind])]
        filters: dict[bool, Callable[[Array], Array]] = {False: np.asarray, True: denoise}
        judged: dict[tuple[str, int, bool], list[Judgement]] = {}
        rng = np.random.default_rng(0)
        for done, sample in enumerate(self._samples, 1):
            clean = read_image(sample.path)
            for kind, severity in cases:
                image = corrupted(clean, kind, severity, rng) if severity else clean
                for denoised, apply in filters.items():
                    judged.setdefault((kind, severity, denoised), []).append(
                        self._model(apply(image))
                    )
            self._progress("corrupting", done / len(self._samples))
        rows = []
        for (kind, severity, denoised), judgements in judged.items():
            row: Row = {"corruption": kind, "severity": severity, "denoised": denoised}
            for task, counts in metrics.confusions(self._samples, judgements, self._labels).items():
                score, clean_score = map(metrics.macro_f1, (counts, self.confusions[task]))
                row[f"{task}_accuracy"] = metrics.summary(task, counts)["accuracy"]
                row[f"{task}_macro_f1"] = score
                row[f"{task}_loss"] = 1 - score / clean_score if clean_score else math.nan
            rows.append(row)
        return rows

    def explanations(self) -> list[Row]:
        """On frames that the model calls blocked, and on those that it calls a turn."""
        pairs = list(zip(self._samples, self.judgements, strict=True))
        cases = {
            "collision": [(s, j, "collision") for s, j in pairs if j.blocked],
            "steering": [(s, j, j.steering) for s, j in pairs if j.steering != "forward"],
        }
        rng, rows = np.random.default_rng(0), []
        for task, all_cases in cases.items():
            chosen = spread([c for c in all_cases if c[2] in c[1].saliency], EXPLAINED_FRAMES)
            for name in ("grad-cam", "random") if chosen else ():
                scores = []
                for sample, judgement, head in chosen:
                    patches = judgement.saliency[head]
                    patches = rng.random(patches.shape) if name == "random" else patches
                    image = read_image(sample.path)
                    scores.append(insertion_and_deletion(self._model, image, head, patches))
                insertion, deletion = np.mean(scores, axis=0).tolist()
                row = {"task": task, "map": name, "frames": len(chosen)}
                rows.append(row | {"insertion": insertion, "deletion": deletion})
        return rows
