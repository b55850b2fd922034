"""Which place a sequence of frames is at, or that it is somewhere else altogether.

A hidden Markov model over place and pace. One frame's best match is often wrong at night or in
another season, and a strange place always has a best match. Only matches that advance along the
route as the view changes add up to belief.
"""

import numpy as np

from drone_stack.core.geometry import Array

PACES = np.array([-1.0, -0.3, 0.0, 0.1, 0.2, 0.35, 0.5, 0.75, 1.0, 1.4, 2.0, 3.0])  # places a frame
PACE_CHANGE = 0.005  # probability, each frame, of going to each neighbouring pace
SLIP = 0.003  # probability, for each place passed, of being one further on, and of one back
LEAVE, REJOIN = 1e-3, 1e-3  # probabilities, for each wholly new view
START_SHARE = 0.3  # of the first belief, which lies on the route's beginning
SHARPNESS = 0.6  # log likelihood for each standard deviation of a score
CHANCE_SIGMAS = 1.7  # a score this far up speaks neither for a place nor against it
MEMORY = 0.05  # how fast a place that matches everything is discounted, for each new view
FULL_NOVELTY = 0.4  # a view this unlike the last is new evidence; less counts in part
CHANCE_SPREAD = 0.03  # of the scores of wrong places, where a route has too few to measure
STUCK = 1.0  # log likelihood against standing still, for a wholly new view
TELLING_SCORE, TELLING = 0.2, 100.0  # log likelihood for each unit of score above it
OVER_RIVALS = 1.6
NEARBY = 2  # places


class PlaceBelief:
    def __init__(self, places: int, chance_sigmas: float = CHANCE_SIGMAS) -> None:
        self._chance_sigmas = chance_sigmas
        self._belief = np.full((len(PACES), places), (1 - START_SHARE) / places)
        self._belief[:, :3] += START_SHARE / min(places, 3)
        self._belief *= 0.5 / self._belief.sum()
        self._elsewhere = 0.5
        self._usual_scores = np.zeros(places)
        self._last_view: Array | None = None
        sources = np.arange(places) - PACES[:, None]
        self._sources = np.clip(np.floor(sources).astype(int), -1, places) + 1
        self._shares = sources - np.floor(sources)
        changes = PACE_CHANGE * (np.eye(len(PACES), k=1) + np.eye(len(PACES), k=-1))
        self._pace_change = changes + np.diag(1 - changes.sum(axis=0))

    def update(self, scores: Array, view: Array) -> int | None:
        """The likeliest place, or None. `view` is the frame's descriptor, of unit length."""
        unlike = 1.0 if self._last_view is None else 1 - float(np.vdot(view, self._last_view))
        novelty = min(max(unlike, 0.0) / FULL_NOVELTY, 1.0)
        if self._last_view is not None:
            self._advance(novelty)
        self._last_view = view
        contrast = scores - self._usual_scores
        self._usual_scores += MEMORY * novelty * contrast
        evidence = SHARPNESS * (_sigmas(contrast) - self._chance_sigmas)
        # A very good match needs no sequence to be believed, as when there is only one photo.
        evidence += self._elsewhere * TELLING * np.maximum(scores - _telling_score(scores), 0)
        self._belief *= np.exp(max(novelty, 0.2) * evidence)
        total = self._belief.sum() + self._elsewhere
        self._belief, self._elsewhere = self._belief / total, self._elsewhere / total
        best = self.likeliest
        return (
            best if self._belief[:, max(best - NEARBY, 0) : best + NEARBY + 1].sum() > 0.5 else None
        )

    @property
    def likeliest(self) -> int:
        """Of the route's places, however unlikely."""
        return int(self._belief.sum(axis=0).argmax())

    def choose(self, log_likelihoods: dict[int, float]) -> int:
        """Share the belief in these places anew, by further evidence, and return the likeliest."""
        places = list(log_likelihoods)
        before = self._belief[:, places]
        after = before * np.exp(list(log_likelihoods.values()))
        self._belief[:, places] = after * (before.sum() / after.sum())
        return places[after.sum(axis=0).argmax()]

    def settle(self, place: int) -> None:
        """The place is known by other means."""
        self._belief[:] = 0
        self._belief[:, place] = 1 / len(PACES)
        self._elsewhere, self._last_view = LEAVE, None

    def _advance(self, novelty: float) -> None:
        padded = np.pad(self._belief, ((0, 0), (1, 2)))
        before = np.take_along_axis(padded, self._sources, axis=1)
        after = np.take_along_axis(padded, self._sources + 1, axis=1)
        moved = self._pace_change @ (before + self._shares * (after - before))
        slips = SLIP * np.maximum(np.abs(PACES), 0.3)[:, None]
        padded = np.pad(moved, ((0, 0), (1, 1)), mode="edge")
        moved += slips * (padded[:, :-2] + padded[:, 2:] - 2 * moved)
        moved[:, -1] += (
            0.5 * np.maximum(self._belief.sum(axis=1) - moved.sum(axis=1), 0) * (PACES > 0)
        )
        moved *= np.exp(-STUCK * novelty**2 * np.maximum(1 - 2 * np.abs(PACES), 0))[:, None]
        self._belief = moved + REJOIN * novelty / moved.size
        self._elsewhere += LEAVE * novelty


def _telling_score(scores: Array) -> float:
    """Higher where the whole route looks much the same, as in a forest."""
    far = np.abs(np.arange(len(scores)) - scores.argmax()) > 4 * NEARBY
    return max(TELLING_SCORE, OVER_RIVALS * float(scores[far].max(initial=0)))


def _sigmas(scores: Array) -> Array:
    """How far each score stands out from the crowd."""
    crowd = len(scores) / (len(scores) + 20)
    spread = crowd * scores.std() + (1 - crowd) * CHANCE_SPREAD
    return np.asarray((scores - np.median(scores)) / spread)
