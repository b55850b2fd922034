import shutil
import subprocess
import sys

import numpy as np
import pytest

from drone_stack.core import data, topics
from drone_stack.core.errors import DroneStackError
from drone_stack.core.stage import Message
from drone_stack.reports.live import MARKER, SIZE, Dashboard, LiveView

ON_SCREEN = """
import faulthandler, time, av, psutil, numpy as np
faulthandler.dump_traceback_later(40, exit=True)
from PIL import ImageGrab
from drone_stack.core import data, stage, topics
from drone_stack.reports.live import LiveView
view, red = LiveView(), np.full((24, 32, 3), (250, 0, 0), np.uint8)
for _ in range(100):
    time.sleep(0.06)
    view.show(stage.Message(topics.FRONT_IMAGE, data.Frame(0.0, red)))
    if shown := (np.array(ImageGrab.grab()) == red[0, 0]).all(axis=2).sum() > 250_000:
        break
psutil.Process().children()[0].kill()  # as when the screen goes away
for _ in range(3):
    time.sleep(0.06)
    view.show(stage.Message(topics.FRONT_IMAGE, data.Frame(0.0, red)))
view.close()
print(shown, psutil.Process().children())
"""


def test_the_marker_is_where_the_drone_is():
    dashboard = Dashboard()
    dashboard.take(Message(topics.PATH, data.Track(0.0, np.array([[0.0, 0, 0], [100, 100, 0]]))))
    dashboard.take(Message(topics.POSE, data.Pose(0.0, np.array([50.0, 100, 0]), 0.0)))
    rows, columns = np.nonzero((dashboard.picture()[:, -SIZE:] == MARKER).all(axis=2))
    assert abs(columns.mean() - SIZE / 2) < 6 and rows.mean() < SIZE / 8


def test_without_a_screen_it_says_so(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(DroneStackError, match="no screen"):
        LiveView()


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="needs xvfb-run: apt install xvfb xauth")
def test_the_window_shows_the_camera_and_cannot_take_the_flight_down():
    command = ["xvfb-run", "-a", "-s", "-screen 0 1280x720x24", sys.executable, "-c", ON_SCREEN]
    shown = subprocess.run(command, capture_output=True, text=True)
    assert (shown.stdout, shown.stderr) == ("True []\n", "")
