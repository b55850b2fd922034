import math
import re

import numpy as np
import pytest
from PIL import Image

from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import euler_angles
from drone_stack.core.topics import DOWN_IMAGE, IMU, ODOMETRY
from drone_stack.recordings.reader import open_recording

HEADER = "VehicleName\tTimeStamp\tPOS_X\tPOS_Y\tPOS_Z\tQ_W\tQ_X\tQ_Y\tQ_Z\tImageFile"


def write_log(folder, cameras=("0",), quaternion=lambda i: (1, 0, 0, 0)):
    """North at 2 m/s, 1 m east of the origin and 5 m up. A picture's grey names its camera."""
    (folder / "images").mkdir()
    lines = [HEADER]
    for i in range(5):
        names = [f"img_my_drone_{camera}_0_{i}.png" for camera in cameras]
        for grey, name in enumerate(names):
            Image.new("L", (4, 4), grey).save(folder / "images" / name)
        cell = ";".join([f"img_my_drone_0_1_{i}.pfm", *names])
        row = ("my_drone", 1_700_000_000_000 + 100 * i, 0.2 * i, 1, -5, *quaternion(i), cell)
        lines.append("\t".join(map(str, row)))
    (folder / "airsim_rec.txt").write_text("\r\n".join(lines))
    return folder / "airsim_rec.txt"


def data_of(recording, topic):
    return [message.datum for _, message in recording.messages([topic])]


def test_north_east_down_becomes_east_north_up(tmp_path):
    recording = open_recording(write_log(tmp_path).parent)
    odometry, imu = data_of(recording, ODOMETRY)[2], data_of(recording, IMU)[2]
    assert odometry.stamp == pytest.approx(1_700_000_000.2, abs=1e-6)
    assert odometry.position == pytest.approx([1, 0.4, 5])
    assert euler_angles(odometry.attitude) == pytest.approx([0, 0, math.pi / 2])
    assert odometry.velocity == pytest.approx([2, 0, 0], abs=1e-4)
    assert imu.acceleration == pytest.approx([0, 0, 9.81], abs=1e-3)
    assert recording.frame_count == len(list(recording.frames())) == 5


@pytest.mark.parametrize(("axis", "sign"), [(0, 1), (1, -1), (2, -1)])
def test_rolling_right_pitching_up_and_turning_right(tmp_path, axis, sign):
    log = write_log(
        tmp_path, quaternion=lambda i: (math.cos(i / 40), *np.eye(3)[axis] * math.sin(i / 40))
    )
    imu = data_of(open_recording(log), IMU)[2]
    turned = np.array(euler_angles(imu.attitude)) - (0, 0, math.pi / 2)
    assert turned == pytest.approx(sign * 0.1 * np.eye(3)[axis])
    assert imu.angular_velocity == pytest.approx(sign * 0.5 * np.eye(3)[axis], abs=1e-3)


def test_choosing_a_camera(tmp_path):
    log = write_log(tmp_path, cameras=("bottom_center", "front_left", "front_right"))
    with pytest.raises(DroneStackError, match="front_left or my_drone_front_right with --image"):
        open_recording(log)
    assert next(open_recording(log, "my_drone_front_right").frames()).frame.image.max() == 2
    assert next(open_recording(log, camera=DOWN_IMAGE).frames()).frame.image.max() == 0


@pytest.mark.parametrize("lost_bytes", [2, 60])
def test_a_log_cut_short(tmp_path, lost_bytes):
    log = write_log(tmp_path)
    log.write_bytes(log.read_bytes()[:-lost_bytes])
    recording = open_recording(log)
    assert (recording.frame_count, recording.notices) == (4, ["cut short at 0.3 s"])


def test_a_missing_image_is_noted(tmp_path):
    log = write_log(tmp_path)
    (tmp_path / "images/img_my_drone_0_0_3.png").unlink()
    recording = open_recording(log)
    assert len(list(recording.frames())) == 4 and "0_0_3.png" in recording.notices[0]


@pytest.mark.parametrize("stamp", [r"1700000000.\1", r"1700000000\g<1>000000", "1.7E+12"])
def test_stamps_in_another_unit_are_refused(tmp_path, stamp):
    log = write_log(tmp_path)
    log.write_text(re.sub(r"1700000000(\d{3})", stamp, log.read_text()))
    with pytest.raises(DroneStackError, match="not in milliseconds"):
        open_recording(log)


def test_only_the_cameras_vehicle_is_read(tmp_path):
    log = write_log(tmp_path)
    other = "\ncar\t1700000000450\t9\t9\t9\t1\t0\t0\t0\timg_car_0_0_1.png"
    log.write_text(log.read_text() + other)
    recording = open_recording(log, "my_drone_0")
    assert (
        len(data_of(recording, ODOMETRY)) == 5 and "other than 'my_drone'" in recording.notices[0]
    )


def test_a_bad_cell_is_named(tmp_path):
    log = write_log(tmp_path)
    log.write_text(log.read_text().replace("0.4", "x"))
    with pytest.raises(DroneStackError, match="row 3, pos_x: 'x'"):
        open_recording(log)


@pytest.mark.parametrize(("name", "rows"), [("airsim_rec.txt", 158), ("airsim_rec2.txt", 123)])
def test_real_logs_give_poses_and_say_that_images_are_absent(test_data, name, rows):
    recording = open_recording(test_data / "airsim_logs" / name)
    heights = [odometry.position[2] for odometry in data_of(recording, ODOMETRY)]
    assert len(heights) == rows and min(heights[:10]) > 2
    with pytest.raises(DroneStackError, match="its images, such as img_PX4"):
        recording.frames()
