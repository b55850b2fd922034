"""The classes of the published data sets, which come without a table of their own."""

from drone_stack.learning.landing.labels import legend_of

_SEMANTIC_DRONE = """unlabeled paved-area dirt grass gravel water rocks pool vegetation roof wall
    window door fence fence-pole person dog car bicycle tree bald-tree ar-marker obstacle
    conflicting"""
SEMANTIC_DRONE = legend_of(dict.fromkeys(_SEMANTIC_DRONE.split()))

# Its "vegetation" is lawns, fields and trees alike, which "plants" means here.
_AEROSCAPES = "background person bike car drone boat animal obstacle construction plants road sky"
AEROSCAPES = legend_of(dict.fromkeys(_AEROSCAPES.split()))

UAVID = legend_of(
    {
        "background": (0, 0, 0),  # its "clutter" includes pavements and squares
        "building": (128, 0, 0),
        "road": (128, 64, 128),
        "static car": (192, 0, 192),
        "moving car": (64, 0, 128),
        "tree": (0, 128, 0),
        "low vegetation": (128, 128, 0),
        "human": (64, 64, 0),
    }
)

SWISS_OKUTAMA = legend_of(
    {
        "background": (0, 0, 0),
        "outdoor structures": (237, 237, 237),
        "buildings": (181, 0, 0),
        "paved ground": (135, 135, 135),
        "non-paved ground": (189, 107, 0),
        "train tracks": (128, 0, 128),
        "plants": (31, 123, 22),
        "wheeled vehicles": (6, 0, 130),
        "water": (0, 168, 255),
        "people": (240, 255, 0),
    }
)

POTSDAM = legend_of(
    {
        "impervious surface": (255, 255, 255),
        "building": (0, 0, 255),
        "low vegetation": (0, 255, 255),
        "tree": (0, 255, 0),
        "car": (255, 255, 0),
        "clutter": (255, 0, 0),
        "ignore": (0, 0, 0),
    }
)
