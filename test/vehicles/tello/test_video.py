import threading
import time
from contextlib import closing

import numpy as np
import pytest
from emulators.tello.camera import Encoder, card, card_number, datagrams
from hypothesis import given
from hypothesis import strategies as st

from drone_stack.core import topics
from drone_stack.vehicles.settings import VehicleSettings
from drone_stack.vehicles.tello.cameras import Cameras
from drone_stack.vehicles.tello.settings import TelloSettings
from drone_stack.vehicles.tello.video import START_CODE, Decoder, Video


def encoded(camera, numbers):
    encoder = Encoder(camera, np.random.default_rng(0))
    return [encoder.encode(card(number), number) for number in numbers]


@pytest.fixture(scope="module")
def front():
    return encoded("front", range(-30, 35))[30:]  # once the bit rate has settled


@pytest.fixture
def video():
    with closing(Video()) as video:
        yield video


def play(video, frames, first_stamp=0):
    for stamp, frame in enumerate(frames, first_stamp):
        for datagram in frame:
            video.hear(stamp, datagram)


def eventually(take, accept=bool):
    deadline = time.monotonic() + 10
    while not ((taken := take()) and accept(taken)):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return taken


def units(frames):
    return [START_CODE + unit for unit in b"".join(map(b"".join, frames)).split(START_CODE)[1:]]


def test_nothing_is_given_before_a_whole_keyframe(front):
    cut_short = [front[0][:4], *front[1:]]
    for frames in (front[5:], cut_short):
        decoder = Decoder("front")
        assert sum(decoder.decode(unit) is not None for unit in units(frames)) == 5


@pytest.mark.parametrize("lost", [0, 1, -1])
def test_a_lost_datagram_costs_at_most_its_own_frame(video, front, lost):
    frames = [list(frame) for frame in front[:12]]
    assert len(frames[9]) > 2
    del frames[9][lost]
    play(video, frames)
    picture = eventually(video.take, lambda picture: picture.arrived == 11)
    assert video.decoder.frames >= 11
    assert video.pixels(picture.frame, 320)[40:].mean(axis=(0, 1)) == pytest.approx(
        (200, 30, 30), abs=12
    )
    assert video.take() is None


def test_a_slow_decoder_catches_up_at_the_next_keyframe(video, front, monkeypatch):
    go, decode = threading.Event(), Decoder.decode
    monkeypatch.setattr(Decoder, "decode", lambda *call: go.wait() and decode(*call))
    play(video, front)
    go.set()
    picture = eventually(video.take, lambda picture: picture.arrived == 34)
    assert card_number(video.pixels(picture.frame, 320)) == 34
    assert video.decoder.frames == 5


def test_one_camera_is_never_taken_for_the_other(front):
    down = encoded("down", range(3))
    for wanted, frames in (("down", front[:3]), ("front", down)):
        for stream in (frames, [frames[0][2:], *frames[1:]]):  # also with its headers lost
            decoder = Decoder(wanted)
            assert not any(decoder.decode(unit) for unit in units(stream))


def test_stray_bytes_never_stop_the_decoder(video, front):
    @given(st.lists(st.binary(max_size=40), max_size=5))
    def hear(strays):
        for stray in strays:
            video.hear(0, stray)
            video.hear(0, START_CODE + stray)

    hear()
    play(video, front[30:], first_stamp=30)
    assert eventually(video.take, lambda picture: picture.arrived == 34)


@pytest.fixture
def real_stream(test_data):
    return list(datagrams((test_data / "tello" / "php-tello_video.h264").read_bytes()))


def test_real_video_has_its_colours_and_its_sides(real_stream):
    """A bare arm comes in from the left, and something blue lies at the right."""
    cameras = Cameras(TelloSettings(), VehicleSettings())
    with closing(cameras.video):
        play(cameras.video, [real_stream[:100]], first_stamp=10)
        sensed = dict(eventually(lambda: cameras.sense(delay_s=0.25)))
    frame = sensed[topics.FRONT_IMAGE]
    assert (frame.stamp, frame.image.shape) == (9.75, (240, 320, 3))
    red, green, blue = frame.image[45:75, 5:40].mean(axis=(0, 1))
    assert red > green + 10 > blue + 15
    red, _, blue = frame.image[57:65, 213:228].mean(axis=(0, 1))
    assert blue > red + 20


def test_real_video_stays_near_to_the_truth_with_two_percent_loss(real_stream, video):
    rng, errors = np.random.default_rng(1), []
    whole, lossy = Decoder("front"), Decoder("front")
    for unit in units([real_stream]):
        left = b"".join(datagram for datagram in datagrams(unit) if rng.random() >= 0.02)
        truth, seen = whole.decode(unit), left.startswith(START_CODE) and lossy.decode(left)
        if seen:
            errors.append(np.abs(video.pixels(seen, 160) - 1.0 * video.pixels(truth, 160)).mean())
    assert (whole.frames, whole.damaged) == (91, 0)
    assert len(errors) > 80 and lossy.damaged > 5 and np.median(errors) < 3  # grey levels
