"""A network camera on loopback: MJPEG over HTTP."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2


class Webcam(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Viewer)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.part, self.shown = b"", threading.Condition()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def show(self, rgb):
        jpeg = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()
        head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
        self._tell(head.encode() + jpeg + b"\r\n")

    def hang_up(self):
        self._tell(b"")

    def server_close(self):
        self.shutdown()
        self.hang_up()
        super().server_close()

    def _tell(self, part):
        with self.shown:
            self.part = part
            self.shown.notify_all()


class _Viewer(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        with suppress(ConnectionError):
            while True:
                with self.server.shown:
                    self.server.shown.wait()
                    part = self.server.part
                if not part:
                    return
                self.wfile.write(part)

    def log_message(self, *_):
        pass
