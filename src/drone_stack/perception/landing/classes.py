"""The one set of ground classes, shared by data sets, models, the simulator and masks."""

from enum import IntEnum

import numpy as np


class Ground(IntEnum):
    PAVED = 0
    SOIL = 1  # earth, sand and gravel
    GRASS = 2
    VEGETATION = 3  # trees, bushes and crops
    BUILDING = 4
    WATER = 5
    VEHICLE = 6  # bicycles too
    PERSON = 7  # animals too
    OBSTACLE = 8  # anything else, and whatever is not ground at all


NAMES = tuple(ground.name.lower() for ground in Ground)
SURFACES = (Ground.PAVED, Ground.SOIL, Ground.GRASS)  # what a user may allow

PALETTE = np.array(
    [
        (128, 64, 128),
        (130, 76, 0),
        (120, 190, 70),
        (0, 102, 0),
        (70, 70, 70),
        (28, 42, 168),
        (9, 143, 150),
        (255, 22, 96),
        (230, 200, 60),
    ],
    np.uint8,
)
