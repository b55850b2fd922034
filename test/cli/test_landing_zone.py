import json
import math
import re
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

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


def test_a_video_is_judged_frame_by_frame(inputs, tmp_path, capsys):
    square = cv2.imread(str(inputs / "photos/a.png"))
    video = cv2.VideoWriter(tmp_path / "v.avi", cv2.VideoWriter.fourcc(*"FFV1"), 10, (320, 240))
    for frame in (square, 0 * square, square):
        video.write(frame)
    video.release()
    options = ("--height", 15, "--fov", 90, "--out", tmp_path / "out")
    code, rows, _ = run(capsys, tmp_path / "v.avi", *options)
    assert code == 0 and [row["frame"] for row in rows] == [0, 1, 2]
    assert [row["zone"] and row["zone"]["radius_m"] for row in rows] == [1, None, 1]
    assert (tmp_path / "out/overlays/000002.png").exists()


def test_a_live_camera_is_judged_until_it_stops(inputs, capsys):
    jpeg = cv2.imencode(".jpg", cv2.imread(str(inputs / "photos/a.png")))[1].tobytes()

    class Webcam(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response_only(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            for _ in range(20):
                self.wfile.write(b"--frame\r\nContent-Type: image/jpeg\r\n\r\n%b\r\n" % jpeg)
                time.sleep(0.02)

    with HTTPServer(("127.0.0.1", 0), Webcam) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        code, rows, _ = run(capsys, f"http://127.0.0.1:{server.server_port}/")
    assert code == 0 and rows and all(row["zone"] for row in rows)


def test_the_manuals_python_finds_a_zone_without_any_slow_import(inputs, tmp_path):
    manual = (Path(__file__).parents[2] / "docs/landing.md").read_text()
    program = re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1]
    program += "import sys; assert not {'scipy', 'torch', 'matplotlib', 'av'} & set(sys.modules)"
    cv2.imwrite(str(tmp_path / "photo.jpg"), cv2.imread(str(inputs / "photos/a.png")))
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert "m ahead" in printed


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
