"""AirSim's own recordings: `airsim_rec.txt` beside a folder `images`."""

import re
from pathlib import Path, PureWindowsPath

import numpy as np

from drone_stack.core.data import Frame, Imu, Odometry
from drone_stack.core.errors import DroneStackError, unknown_name
from drone_stack.core.geometry import FLIP, GRAVITY, Array, rotation_from_wxyz
from drone_stack.core.stage import Message
from drone_stack.core.topics import DOWN_IMAGE, IMU, ODOMETRY, Topic
from drone_stack.recordings.images import read_image
from drone_stack.recordings.recording import Arrivals, Recording, Wanted
from drone_stack.recordings.tables import number, read_table

NUMBERS = ("timestamp", "pos_x", "pos_y", "pos_z", "q_w", "q_x", "q_y", "q_z")
IMAGE_NAME = re.compile(r"img_(?P<camera>.*)_(?P<type>\d+)_\d+\.\w+", re.IGNORECASE)
SCENE = "0"  # the other image types are depth, segmentation and the like
SHORTEST_GAP_MS, LONGEST_GAP_MS = 2, 60_000  # between rows, as a rule

ENU_FROM_NED = np.array([[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, -1.0]])
FRD_FROM_BODY = np.diag(FLIP)

Row = dict[str, str]


class AirSimLog(Recording):
    """The logged pose comes as odometry and as the IMU's attitude; rates are its differences."""

    usual_fov_deg = 90.0  # AirSim's default

    def __init__(self, path: Path, image_topic: str | None, camera: Topic[Frame]) -> None:
        super().__init__(path, camera)
        rows = read_table(path, [*NUMBERS, "imagefile"])
        if last_is_cut := len(rows) > 1 and _is_cut(rows[-1], before=rows[-2]):
            rows.pop()
        source = self._choose_camera(rows, image_topic)
        own = next((row for row in rows if source in _images(row)), rows[0]).get("vehiclename")
        numbered = [(n, row) for n, row in enumerate(rows, 1) if row.get("vehiclename") == own]
        values = np.array([self._numbers(n, row) for n, row in numbered])
        milliseconds, order = np.unique(values[:, 0], return_index=True)
        gaps_ms = np.diff(np.sort(values[:, 0]))
        if len(gaps_ms) and not SHORTEST_GAP_MS <= np.median(gaps_ms) <= LONGEST_GAP_MS:
            raise DroneStackError(f"{path}: TimeStamp is not in milliseconds, or has lost digits")
        self._stamps = milliseconds / 1000
        self._positions = values[order, 1:4] @ ENU_FROM_NED.T
        self._attitudes = np.array(
            [ENU_FROM_NED @ rotation_from_wxyz(q) @ FRD_FROM_BODY for q in values[order, 4:]]
        )
        self._files = self._find_files([_images(numbered[i][1]).get(source) for i in order])
        self.frame_count = sum(file is not None for file in self._files)
        self.topics = {ODOMETRY, IMU, camera} if self.frame_count else {ODOMETRY, IMU}
        if others := len(rows) - len(numbered):
            self.note(f"left out {others} rows of vehicles other than '{own}'")
        if last_is_cut:
            self.note(f"cut short at {self._stamps[-1] - self._stamps[0]:.1f} s")

    def _numbers(self, row_number: int, row: Row) -> list[float]:
        where = f"{self.path}, row {row_number}"
        values = [number(row[key], f"{where}, {key}") for key in NUMBERS]
        if values[0] < 0 or abs(np.linalg.norm(values[4:]) - 1) > 0.1:
            raise DroneStackError(f"{where}: not a time stamp, a position and a unit quaternion")
        return values

    def _choose_camera(self, rows: list[Row], asked: str | None) -> str:
        sources = sorted({source for row in rows for source in _images(row)})
        if asked is not None:
            if asked not in sources:
                raise DroneStackError(f"{self.path}: {unknown_name('camera', asked, sources)}")
            return asked
        words = "down|bottom" if self.camera == DOWN_IMAGE else "front"
        fitting = [source for source in sources if re.search(words, source.lower())] or sources
        if len(fitting) > 1:
            raise DroneStackError(
                f"{self.path} has several cameras: choose {' or '.join(fitting)} with --image-topic"
            )
        return fitting[0] if fitting else ""

    def _find_files(self, names: list[str | None]) -> list[Path | None]:
        folder = self.path.parent / "images"
        files = [folder / name if name and (folder / name).is_file() else None for name in names]
        missing = [name for name, file in zip(names, files, strict=True) if name and not file]
        if missing:
            self._why_no_camera = f"its images, such as {missing[0]}, are not in {folder}"
            if any(files):
                self.note(f"{len(missing)} of its images, such as {missing[0]}, are missing")
        return files

    def _rate(self, values: Array) -> Array:
        if len(values) < 2:
            return np.zeros_like(values)
        return np.asarray(np.gradient(values, self._stamps - self._stamps[0], axis=0))

    def _read(self, wanted: Wanted) -> Arrivals:
        velocities, turning = self._rate(self._positions), self._rate(self._attitudes)
        forces = self._rate(velocities) + np.array([0.0, 0.0, GRAVITY])
        for i, stamp in enumerate(self._stamps.tolist()):
            attitude = self._attitudes[i]
            if wanted.takes(IMU, stamp):
                skew = attitude.T @ turning[i]
                rates = (skew - skew.T)[[2, 0, 1], [1, 2, 0]] / 2
                yield stamp, Message(IMU, Imu(stamp, attitude, rates, forces[i] @ attitude))
            if wanted.takes(ODOMETRY, stamp):
                odometry = Odometry(stamp, self._positions[i], attitude, velocities[i] @ attitude)
                yield stamp, Message(ODOMETRY, odometry)
            if (file := self._files[i]) and wanted.takes(self.camera, stamp):
                yield stamp, Message(self.camera, Frame(stamp, read_image(file)))


def _is_cut(row: Row, before: Row) -> bool:
    if before["imagefile"]:
        return not re.search(r"\.\w{3,4}$", row["imagefile"])
    return not row["q_z"]


def _images(row: Row) -> dict[str, str]:
    """File names of a row's pictures, by `<vehicle>_<camera>` or else by their place in it."""
    images = {}
    for place, cell in enumerate(filter(None, row["imagefile"].split(";"))):
        name = PureWindowsPath(cell.strip()).name
        parts = IMAGE_NAME.fullmatch(name)
        if parts is None:
            images[str(place)] = name
        elif parts["type"] == SCENE:
            images[parts["camera"]] = name
    return images
