import itertools
import socket
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import cv2
import numpy as np
import pytest

from drone_stack.cli.frames import open_input
from drone_stack.core.errors import DroneStackError
from drone_stack.core.topics import FRONT_IMAGE


class Webcam(BaseHTTPRequestHandler):
    """MJPEG at 50 Hz, whose red counts the frames."""

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        with suppress(ConnectionError):
            for count in range(250):
                jpeg = cv2.imencode(".jpg", np.full((48, 64, 3), (0, 0, count), np.uint8))[1]
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                self.wfile.write(head.encode() + jpeg.tobytes() + b"\r\n")
                time.sleep(0.02)

    def log_message(self, *_):
        pass


def test_a_slow_reader_of_a_live_camera_gets_fresh_frames():
    with HTTPServer(("127.0.0.1", 0), Webcam) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        frames = open_input(f"http://127.0.0.1:{server.server_port}/", None, FRONT_IMAGE).frames()
        reds = []
        for _, frame in itertools.islice(frames, 3):
            reds.append(int(frame.image[0, 0, 0]))
            time.sleep(0.5)
        frames.close()
    assert reds[2] - reds[1] >= 6


def test_a_camera_that_is_off_gets_one_line_without_its_password(capfd):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://me:secret@127.0.0.1:{reserved.getsockname()[1]}/"
        with pytest.raises(DroneStackError, match="cannot be opened") as caught:
            next(open_input(url, None, FRONT_IMAGE).frames())
    assert "secret" not in str(caught.value) and capfd.readouterr().err == ""


def test_a_folder_named_like_a_camera_is_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "0").mkdir()
    cv2.imwrite("0/a.png", np.zeros((4, 4), np.uint8))
    assert [name for name, _ in open_input("0", None, FRONT_IMAGE).frames()] == ["a.png"]
