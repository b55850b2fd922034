import json
import math

import cv2
import numpy as np
import pytest

from drone_stack.cli.main import main
from drone_stack.core import topics
from drone_stack.evaluation.landing.landings import above_village
from drone_stack.learning.landing.village_views import village_centre
from drone_stack.pipeline.runner import Runner
from drone_stack.recordings.recorder import Recorder


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """A bag of a hover above a village, and a folder with its last frame and a black one."""
    folder, simulator = tmp_path_factory.mktemp("inputs"), above_village(3, walkers=0)
    simulator.place(village_centre(simulator.world) + np.array([0, 0, 15]), 0.0, flying=True)
    recorded = (topics.DOWN_IMAGE, topics.DOWN_INFO, topics.IMU, topics.RANGE)
    runner = Runner([Recorder(folder / "bag", recorded)])
    for now in (0.1, 0.2, 0.3):
        messages = simulator.advance(now, ("down",))
        for message in messages:
            runner.deliver(message)
        runner.tick(now)
    runner.close()
    simulator.close()
    (folder / "photos").mkdir()
    image = dict(messages)[topics.DOWN_IMAGE].image[..., ::-1]
    cv2.imwrite(str(folder / "photos/a.png"), image)
    cv2.imwrite(str(folder / "photos/a.jpg"), 0 * image)
    return folder


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as ended:
        main(["landing-zone", *map(str, arguments), "--json"])
    out, err = capsys.readouterr()
    return ended.value.code, [json.loads(line) for line in out.splitlines()], err


def test_photos_are_judged_in_pixels_and_drawn(inputs, tmp_path, capsys):
    code, (black, square), err = run(capsys, inputs / "photos", "--out", tmp_path / "out")
    assert code == 0 and "pixels" in err
    assert black == {"frame": "a.jpg", "zone": None, "reason": "the frame is too dark"}
    assert "radius_m" not in square["zone"]
    mask = cv2.imread(str(tmp_path / "out/masks/a.png.png"), cv2.IMREAD_COLOR_RGB)
    assert mask.shape == (240, 320, 3) and len(list((tmp_path / "out/overlays").iterdir())) == 2
    assert tuple(mask[round(square["zone"]["y"]), round(square["zone"]["x"])]) == (128, 64, 128)
    assert "already exists" in run(capsys, inputs / "photos", "--out", tmp_path / "out")[2]


def test_a_bag_gives_metres_as_the_same_photo_does_with_its_height_stated(inputs, capsys):
    _, rows, _ = run(capsys, inputs / "bag")
    _, (stated,), _ = run(capsys, inputs / "photos/a.png", "--height", 15, "--fov", 90)
    assert [row["frame"] for row in rows] == [0, 1]
    assert stated["zone"]["radius_px"] == pytest.approx(160 / 15, rel=0.01)
    assert rows[1]["zone"]["radius_px"] == pytest.approx(160 / 15, rel=0.05)
    zone = stated["zone"]
    assert (
        math.dist(
            (zone["x_m"], zone["y_m"]),
            (119.5 - zone["y"], 159.5 - zone["x"]) * np.full(2, 15 / 160),
        )
        < 0.01
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--height 10", "--fov"),
        ("--height -1 --fov 90", "height"),
        ("--surfaces water", "surfaces"),
        ("--radius nan", "radius"),
    ],
)
def test_bad_options_name_their_cause(inputs, capsys, options, cause):
    code, rows, err = run(capsys, inputs / "photos", *options.split())
    assert code == 1 and not rows and cause in err
