import json
import math

import cv2
import numpy as np
import pytest

from drone_stack.core import data, topics
from drone_stack.evaluation.replay.requirements import SCORES
from drone_stack.messages.outgoing import typestore


@pytest.fixture
def photos(tmp_path, bags):
    (folder := tmp_path / "photos").mkdir()
    for seed, name in enumerate(["1.png", "2.PNG", "10.png", '=HYPERLINK("x"),é.png']):
        (folder / name).write_bytes(cv2.imencode(".png", bags.frame(seed).image)[1])
    return folder


def circle_as_tum(path, start_s):
    angles = np.arange(301) / 100
    zero = np.zeros_like(angles)
    turns = np.sin(angles / 2), np.cos(angles / 2)
    columns = [start_s + angles, 2 * np.cos(angles), 2 * np.sin(angles), zero, zero, zero, *turns]
    np.savetxt(path, np.column_stack(columns), "%.6f")
    return path


def test_a_fast_camera_is_thinned_and_its_drops_are_counted(replay, bags):
    bag = bags.write(bags.circle(missing=range(40, 47)))
    result, again = replay(bag), replay(bag, out="again")
    for name in ("summary.json", "frames.csv", "flight/flight_0.mcap"):
        assert (result.out / name).read_bytes() == (again.out / name).read_bytes()
    assert result.scores["stages"] == ["denoiser", "steering"]
    assert "Skipping locator: it needs a --route" in result.errors
    scores = [result.scores[name] for name in ("frames", "frames_dropped", "frame_rate_hz")]
    assert scores == [83, 7, pytest.approx(30, abs=0.01)]
    assert result.scores["longest_gap_s"] == pytest.approx(8 / 30, abs=1e-3)
    assert [row["frame"] for row in result.rows[:4]] == ["0", "1", "4", "7"]
    assert result.scores["steering_p99_ms"] > 0


def test_a_truth_topic_and_a_truth_file_give_the_known_errors(replay, bags, tmp_path):
    bag = bags.write(bags.circle(late_s=5000.0))  # as a converter logs them
    by_topic = replay(bag, "--truth", "mocap").scores
    angles = np.arange(0, 3, 0.1)
    ring = 2 * np.exp(1j * angles)
    assert by_topic["position_rms_m"] == pytest.approx(0.1 * ring.std(), abs=1e-5)
    assert by_topic["heading_max_rad"] < 1e-5
    assert "camera's clock" in by_topic["notices"][0]

    tum = circle_as_tum(tmp_path / "true.txt", 0.0)
    assert "--truth-offset" in replay(bag, "--truth", tum, out="other clock").errors
    assert not (tmp_path / "other clock").exists()
    (gates := tmp_path / "gates.csv").write_text(
        "x;y;z;yaw_deg;opening_m\n0;2;0;180;0,5\n0;2,5;0;180;0,5\n0;2;0;0;0,5\n"
    )
    options = ["--truth", tum, "--truth-offset", bags.start_s, "--align", "scale"]
    by_file = replay(bag, *options, "--gates", gates, out="file").scores
    assert by_file["position_max_m"] < 1e-4
    assert (by_file["gates_passed"], by_file["gates_total"]) == (1, 3)

    taught = np.loadtxt(tum)
    taught[:, 3] += 0.25
    np.savetxt(tmp_path / "taught.tum", taught)
    result = replay(bag, *options, "--reference", tmp_path / "taught.tum", out="reference")
    assert result.scores["hausdorff_m"] == pytest.approx(0.25, abs=1e-3)
    assert result.scores["cross_track_rms_m"] == pytest.approx(0.25, abs=1e-3)
    numbers = {name for name, value in result.scores.items() if isinstance(value, int | float)}
    assert numbers - SCORES == {"version"}


def test_steering_is_compared_with_a_pilots_bare_twists(replay, bags):
    store, entries = typestore(), list(bags.circle(1.0))
    vector, twist = (store.types[f"geometry_msgs/msg/{name}"] for name in ("Vector3", "Twist"))
    raw = bytes(store.serialize_cdr(twist(vector(1, 0, 0), vector(0, 0, 0.5)), twist.__msgtype__))
    entries += [("/sticks", bags.start_s + k / 10, twist.__msgtype__, raw) for k in range(3)]
    result = replay(bags.write(entries), "--pilot-topic", "/sticks")
    piloted = [float(row["steering_yaw_rate"]) for row in result.rows if row["pilot_yaw_rate"]]
    assert result.scores["pilot_ticks"] == len(piloted) == 5  # the last command goes stale
    expected = math.sqrt(np.mean((np.array(piloted) - 0.5) ** 2))
    assert result.scores["pilot_yaw_rate_rms"] == pytest.approx(expected, abs=1e-5)
    assert "pilot_velocity_rms" not in result.scores


def test_photos_keep_their_names_as_text_and_meet_their_labels(replay, photos, tmp_path):
    (labels := tmp_path / "labels.csv").write_text(
        "Frame,Yaw rate,Collision\n1.png,0.3,1\n02,-0.1,0\n99.png,0,0\n"
    )
    result = replay(photos, "--labels", labels)
    names = [row["frame"] for row in result.rows]
    assert names == ["1.png", "2.PNG", "10.png", '\'=HYPERLINK("x"),é.png']
    said = np.array([float(row["steering_yaw_rate"]) for row in result.rows[:2]])
    error = np.abs(said - (0.3, -0.1)).mean()
    assert result.scores["yaw_mae_rad_s"] == pytest.approx(error, abs=1e-5)
    assert result.scores["collision_frames"] == 2
    assert "2 of the 3 labels" in result.scores["notices"][0]
    assert "frame_rate_hz" not in result.scores  # photos have no times


def test_a_down_camera_is_scored_against_masks(replay, photos, tmp_path):
    (masks := tmp_path / "labels" / "masks").mkdir(parents=True)
    (masks.parent / "classes.csv").write_text("name,r,g,b\npaved,255,255,255\n")
    cv2.imwrite(str(masks / "10.png"), np.full((24, 32, 3), 255, np.uint8))
    result = replay(photos, "--camera", "down", "--labels", masks.parent)
    assert (result.scores["stages"], result.scores["landing_frames"]) == (["landing_zone"], 1)
    paved = float(result.rows[2]["paved_share"])
    assert result.scores["landing_iou_paved"] == pytest.approx(paved, abs=1e-5)
    assert {name for name in result.scores if name.startswith("landing")} <= SCORES


def test_requirements_set_the_exit_status_and_the_unmeasured_fail(replay, photos):
    result = replay(photos, "--require", "frames>=4", "--require", "hausdorff_m<=1")
    assert result.status == 3
    assert [check["met"] for check in result.scores["requirements"]] == [True, False]
    assert json.loads((result.out / "summary.json").read_text())["frames"] == 4
    assert "already exists" in replay(photos).errors
    assert "would be lost" in replay(photos, "--against", result.out, "--overwrite").errors
    assert replay(photos, "--require", "frames==frames_played", "--overwrite").status == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--require", "hausdorf_m<=1"], "did you mean 'hausdorff_m'"),
        (["--require", "hausdorff_m"], "quotes"),
        (["--require", "frames<nan"], "not a plain number"),
        (["--require", "frames>1,000"], "without the comma"),
        (["--require", "outcome<3"], "completed"),
        (["--stages", "vehicle"], "unknown stage"),
        (["--stages", "guidance"], "needs a --route"),
        (["--truth", "/mocap"], "not a bag"),
        (["--truth", "absent.tum"], "No such file"),
        (["--gates", "gates.csv"], "add --truth"),
        (["--against", "."], "not a RUN"),
        (["--route", "."], "not a route"),
        (["--rate", "0"], "above 0"),
    ],
)
def test_mistakes_are_named_and_leave_nothing(replay, photos, options, cause):
    result = replay(photos, *options)
    assert result.status == 1
    assert cause in result.errors.splitlines()[-1]
    assert [path.name for path in result.out.parent.iterdir()] == ["photos"]


@pytest.mark.parametrize("frame", ["1,200", "1.200", "1 200", "Total"])
def test_a_label_of_a_bag_needs_a_plain_index(replay, bags, tmp_path, frame):
    (labels := tmp_path / "labels.csv").write_text(f"frame;collision\n0;1\n{frame};0\n")
    result = replay(bags.write(bags.circle(0.2)), "--labels", labels)
    assert f"frame {frame}: this recording's frames are numbered" in result.errors


def test_truth_in_milliseconds_is_refused(replay, photos, tmp_path):
    poses = np.loadtxt(tum := circle_as_tum(tmp_path / "true.tum", 0.0))
    np.savetxt(tum, poses * [1000, *[1] * 7])
    assert "10 apart: give them in seconds" in replay(photos, "--truth", tum).errors


def test_a_clock_that_jumps_years_is_not_ticked_through(replay, bags):
    stamps = [5.0, 5.1, bags.start_s, bags.start_s + 0.1]
    bag = bags.write(("/cam", t, topics.FRONT_IMAGE, bags.frame(0, t)) for t in stamps)
    assert len(replay(bag).rows) == 4


def test_a_sensor_on_another_clock_is_pointed_out(replay, bags):
    odometry = data.Odometry(12.0, np.zeros(3), np.eye(3), np.zeros(3))
    frame = bags.frame(0, bags.start_s)
    entries = [("/cam", topics.FRONT_IMAGE, frame), ("/vio", topics.ODOMETRY, odometry)]
    result = replay(bags.write((name, bags.start_s, *rest) for name, *rest in entries))
    assert "stamps of odom" in result.scores["notices"][0]


def test_a_bag_cut_short_replays_and_says_so(replay, bags):
    bag = bags.write(bags.circle(14.0))
    bag.write_bytes(bag.read_bytes()[: bag.stat().st_size * 19 // 20])
    result = replay(bag, "--stages", "denoiser")
    assert 0 < result.scores["frames"] < 420
    assert "cut short at" in result.scores["notices"][0]


@pytest.mark.parametrize(
    ("name", "options", "frames"),
    [
        ("ait_images", "", 3),
        ("ctu_compressed.bag", "--image-topic /spot/camera/hand_color/image", 1),
        ("ctu_raw.bag", "--image-topic /spot/camera/frontleft/image", 1),
        ("kapture_t265.bag", "--image-topic /camera/fisheye1/image_raw --imu-topic none", 3),
        ("roboto_tiny.bag", "--image-topic /dvs/image_raw", 4),
        ("roboto_tiny.mcap", "--down-topic /dvs1/image_raw", 4),
    ],
)
def test_other_peoples_bags_replay(replay, test_data, name, options, frames):
    result = replay(test_data / "bags" / name, *options.split())
    assert (result.status, result.scores["frames"]) == (0, frames)


def test_a_bag_of_depth_images_has_no_usable_camera(replay, test_data):
    assert "no usable camera" in replay(test_data / "bags/ctu_compressedDepth.bag").errors
