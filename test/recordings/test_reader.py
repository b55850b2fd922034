import subprocess
import sys

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from drone_stack.core.errors import DroneStackError
from drone_stack.recordings.images import read_image
from drone_stack.recordings.reader import open_recording

RGB = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
GREY = np.dstack([RGB[..., 0]] * 3)


@pytest.mark.parametrize(
    ("name", "for_opencv", "expected"),
    [
        ("a.PNG", RGB[..., ::-1], RGB),
        ("alpha.png", np.dstack([RGB[..., ::-1], np.full((6, 8), 200, np.uint8)]), RGB),
        ("deep.png", RGB[..., ::-1].astype(np.uint16) * 257, RGB),
        ("deep.tiff", RGB[..., ::-1].astype(np.uint16) * 257, RGB),
        ("grey.bmp", GREY[..., 0], GREY),
        ("deep_grey.png", GREY[..., 0].astype(np.uint16) * 257, GREY),
        ("deep_grey.pgm", GREY[..., 0].astype(np.uint16) * 257, GREY),
    ],
)
def test_photos_in_any_form(tmp_path, name, for_opencv, expected):
    cv2.imwrite(str(tmp_path / name), for_opencv)
    ((read_name, frame),) = open_recording(tmp_path / name).frames()
    assert read_name == name
    np.testing.assert_array_equal(frame.image, expected, strict=True)


@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, -1), (8, 1)])
@pytest.mark.parametrize("trailer", [b"", b"a phone's own data"])
def test_exif_rotation(tmp_path, orientation, turns, trailer):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(RGB).save(tmp_path / "plain.jpg")
    Image.fromarray(RGB).save(tmp_path / "tagged.jpg", exif=exif)
    with (tmp_path / "tagged.jpg").open("ab") as file:
        file.write(trailer)
    upright = np.rot90(read_image(tmp_path / "plain.jpg"), turns)
    np.testing.assert_array_equal(read_image(tmp_path / "tagged.jpg"), upright)


def test_folders_are_in_natural_order(tmp_path):
    names = ["f1.png", "F2.JPG", "f10.png", "f10_b.png"]
    for name in names:
        Image.fromarray(RGB).save(tmp_path / name)
    (tmp_path / "._f1.png").write_bytes(b"resource fork")
    (tmp_path / "notes.txt").write_text("sunny")
    recording = open_recording(tmp_path)
    assert [name for name, _ in recording.frames()] == names
    assert (recording.frame_count, recording.is_sequence) == (4, False)


def test_one_photo_loads_no_heavy_library(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.png")
    code = (
        "import sys, pathlib; from drone_stack.recordings.reader import open_recording;"
        "next(open_recording(pathlib.Path(sys.argv[1])).frames());"
        "sys.exit(bool({'av', 'rosbags', 'mcap'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code, tmp_path / "a.png"]).returncode == 0


@pytest.mark.parametrize("content", [b"", b"\x07\xfe" * 500, b"hello\n"])
@pytest.mark.parametrize(
    "suffix", [".bag", ".mcap", ".db3", ".db3.zstd", ".mp4", ".h264", ".jpg", ".txt", ".pdf"]
)
def test_empty_and_wrong_files_get_one_line(tmp_path, capfd, suffix, content):
    (path := tmp_path / f"x{suffix}").write_bytes(content)
    with pytest.raises(DroneStackError, match="is empty" if not content else path.name) as caught:
        list(open_recording(path).frames())
    assert "\n" not in str(caught.value) and capfd.readouterr().err == ""


def test_missing_and_empty_folders(tmp_path):
    with pytest.raises(DroneStackError, match="does not exist"):
        open_recording(tmp_path / "nothing")
    with pytest.raises(DroneStackError, match="empty folder"):
        open_recording(tmp_path)


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_a_truncated_photo(tmp_path, name):
    Image.fromarray(np.tile(RGB, (20, 20, 1))).save(path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(DroneStackError, match="cut short"):
        read_image(path)


@pytest.mark.parametrize("side", [9500, 100_000])
def test_an_absurd_photo_is_refused_by_its_header(tmp_path, side):
    (tmp_path / "a.ppm").write_bytes(f"P6 {side} {side} 255 ".encode())
    with pytest.raises(DroneStackError, match="80,000,000 pixels"):
        read_image(tmp_path / "a.ppm")


def write_video(path, rotation=0, **options):
    """40 frames at 10 Hz: a red left half that brightens, and noise on the right."""
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream("libx264", 10, width=64, height=48)
        stream.options = {"g": "5", "crf": "10", "preset": "ultrafast"}
        stream.set_display_rotation(rotation)
        for index in range(40):
            image = np.random.default_rng(index).integers(0, 256, (48, 64, 3), np.uint8)
            image[:, :32] = (50 + 5 * index, 0, 0)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize("name", ["a.MP4", "a.mkv", "a.ts", "a.avi", "a.h264"])
def test_videos(tmp_path, name):
    recording = open_recording(write_video(tmp_path / name))
    names, frames = zip(*recording.frames(), strict=True)
    assert names == tuple(range(40)) and recording.notices == []
    assert [frame.stamp for frame in frames] == pytest.approx(np.arange(40) / 10)
    assert frames[30].image[20, 10] == pytest.approx((200, 0, 0), abs=5)


def test_a_phones_rotation_is_applied(tmp_path):
    image = next(open_recording(write_video(tmp_path / "a.mp4", rotation=90)).frames()).frame.image
    assert image.shape == (64, 48, 3)
    assert image[-10, 20] == pytest.approx((50, 0, 0), abs=5)  # anticlockwise: left goes down


@pytest.mark.parametrize(("name", "options"), [("a.mkv", {}), ("a.mp4", {"movflags": "faststart"})])
def test_a_video_cut_short(tmp_path, name, options):
    path = write_video(tmp_path / name, **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    recording = open_recording(path)
    assert 15 <= len(list(recording.frames())) <= 21
    assert recording.notices[-1].startswith("cut short at 1.")


def test_an_mp4_without_its_index(tmp_path):
    path = write_video(tmp_path / "a.mp4")
    path.write_bytes(path.read_bytes()[:20_000])
    with pytest.raises(DroneStackError, match="cut short before its index"):
        open_recording(path)


def test_a_playlist_posing_as_a_video_is_not_followed(tmp_path):
    write_video(tmp_path / "other.mp4")
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(DroneStackError, match="not a readable video"):
        open_recording(tmp_path / "a.mp4")
