"""`drone-stack landing-zone`."""

from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from drone_stack.cli.console import AsJson, Overwrite, errors, print_json
from drone_stack.cli.frames import ImageTopic, ImuTopic, Input, OdomTopic, PiParams, open_input
from drone_stack.cli.landing_options import Method, ModelOption, Surfaces
from drone_stack.core.files import check_output, written_whole

if TYPE_CHECKING:
    from drone_stack.core.geometry import Array
    from drone_stack.perception.landing.finder import Finding

MARKER = "mask-colours.csv"


def command(
    source: Input,
    out: Annotated[Path | None, typer.Option(help="Write masks/ and overlays/ here.")] = None,
    model: ModelOption = None,
    method: Method = "default",
    surfaces: Surfaces = "paved",
    height: Annotated[float | None, typer.Option(help="Metres up. Else a bag's range.")] = None,
    fov: Annotated[float | None, typer.Option(help="Degrees across. Else a bag's.")] = None,
    roll: Annotated[float | None, typer.Option(help="Degrees, right side down.")] = None,
    pitch: Annotated[float | None, typer.Option(help="Degrees, nose down.")] = None,
    mount: Annotated[float, typer.Option(help="The camera's degrees below the nose.")] = 90.0,
    radius: Annotated[float | None, typer.Option(help="Of the zone, metres. Else 1.")] = None,
    people_gap: Annotated[float | None, typer.Option(help="From its rim. Else 2.5 m.")] = None,
    vehicle_gap: Annotated[float | None, typer.Option(help="From its rim. Else 1 m.")] = None,
    image_topic: ImageTopic = None,
    odom_topic: OdomTopic = None,
    imu_topic: ImuTopic = None,
    params: PiParams = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Find safe ground in each frame: in metres where height is known, else in pixels."""
    from drone_stack.core.settings import validated
    from drone_stack.core.topics import DOWN_IMAGE
    from drone_stack.perception.landing.finder import ZoneFinder
    from drone_stack.perception.landing.segmenter import GroundSegmenter
    from drone_stack.perception.landing.settings import ZoneSettings
    from drone_stack.pipeline.ground_views import Viewpoint, viewed_frames

    metres = {"radius_m": radius, "people_gap_m": people_gap, "vehicle_gap_m": vehicle_gap}
    given = {key: value for key, value in metres.items() if value is not None}
    settings = validated(ZoneSettings, given | {"method": method, "surfaces": surfaces}, "options")
    angles = {"fov": fov, "roll": roll, "pitch": pitch, "mount": mount}
    stated = validated(Viewpoint, angles | {"height": height}, "options")
    if out:
        check_output(out, overwrite, MARKER, [Path(source), model, params])
    finder = ZoneFinder(GroundSegmenter(model), settings)
    recording = open_input(
        source, image_topic, DOWN_IMAGE, odom_topic=odom_topic, imu_topic=imu_topic, params=params
    )
    warned = False
    # Ctrl-C is how a live camera ends, so what has been drawn by then is kept.
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        folder = out and stack.enter_context(written_whole(out))
        for name, image, view in viewed_frames(recording, stated):
            if view is None and not warned:
                errors.print("no height is known, so zones are in pixels: give --height and --fov")
                warned = True
            finding = finder(image, view)
            if as_json:
                print_json({"frame": name} | _fields(finding))
            else:
                print(f"{name}: {finding.in_words}", flush=True)
            if folder:
                _draw(folder, name, image, finding)


def _fields(finding: "Finding") -> dict[str, Any]:
    zone = finding.zone
    if zone is None:
        return {"zone": None, "reason": finding.reason}
    keys = ("x", "y", "radius_px", "long_radius_px", "angle_rad")
    fields = {key: getattr(zone, key) for key in keys}
    if zone.centre_m is not None:
        fields |= {"x_m": zone.centre_m[0], "y_m": zone.centre_m[1], "radius_m": zone.radius_m}
    return {"zone": {key: round(float(value), 3) for key, value in fields.items()}}


def _draw(folder: Path, name: str | int, image: "Array", finding: "Finding") -> None:
    import cv2

    from drone_stack.perception.landing.classes import NAMES, PALETTE
    from drone_stack.perception.landing.overlay import overlay

    if not folder.exists():
        for kind in ("masks", "overlays"):
            (folder / kind).mkdir(parents=True)
        rows = (f"{n},{r},{g},{b}\n" for n, (r, g, b) in zip(NAMES, PALETTE, strict=True))
        (folder / MARKER).write_text("name,r,g,b\n" + "".join(rows))
    stem = f"{name:06d}" if isinstance(name, int) else Path(name).stem
    if (folder / "masks" / f"{stem}.png").exists():  # a.jpg beside a.png
        stem = str(name)
    mask = finding.segmentation.mask(image.shape[1], image.shape[0])
    for kind, picture in (("masks", PALETTE[mask]), ("overlays", overlay(image, mask, finding))):
        (folder / kind / f"{stem}.png").write_bytes(
            cv2.imencode(".png", picture[..., ::-1])[1].data
        )
