"""`drone-stack steer`."""

from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from drone_stack.cli.console import AsJson, Overwrite, print_json
from drone_stack.cli.frames import ImageTopic, Input, open_input
from drone_stack.core.errors import DroneStackError
from drone_stack.core.files import check_output, written_whole

MARKER = "explanations.txt"
LEGEND = "Grad-CAM for each frame: steering/ explains the direction chosen, collision/ the risk.\n"


def command(
    source: Input,
    model: Annotated[Path | None, typer.Option(help="A model; else the shipped one.")] = None,
    explain: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each head's saliency here.")
    ] = None,
    image_topic: ImageTopic = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Steering and collision risk for each frame. Photos are judged one by one."""
    import cv2

    from drone_stack.core.topics import FRONT_IMAGE
    from drone_stack.perception.denoiser import denoise_for_networks
    from drone_stack.perception.steering.judgement import Evidence
    from drone_stack.perception.steering.model import SteeringModel
    from drone_stack.perception.steering.saliency import overlay

    judge, evidence = SteeringModel(model), Evidence()
    if explain:
        check_output(explain, overwrite, MARKER, [Path(source), model])
        if "saliency" not in judge.card.outputs:
            raise DroneStackError(f"{model} cannot explain: its heads do not pool patches")
    recording = open_input(source, image_topic, FRONT_IMAGE)
    # Ctrl-C is how a live camera ends, so what has been explained by then is kept.
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        if folder := explain and stack.enter_context(written_whole(explain)):
            folder.mkdir()
            (folder / MARKER).write_text(LEGEND)
        for name, frame in recording.frames():
            judgement = judge(denoise_for_networks(frame.image))
            if recording.is_sequence:
                judgement = evidence.add(frame.stamp, judgement)
            if as_json:
                fields = ("steering", "yaw_rate", "collision", "blocked")
                print_json({"frame": name} | {key: getattr(judgement, key) for key in fields})
            else:
                print(
                    f"{name}: {judgement.steering} at {judgement.yaw_rate:+.2f} rad/s, collision "
                    f"{judgement.collision:.2f}, {'blocked' if judgement.blocked else 'free'}"
                )
            for task, head in (("steering", judgement.steering), ("collision", "collision")):
                if folder and head in judgement.saliency:
                    (folder / task).mkdir(exist_ok=True)
                    picture = overlay(frame.image, judgement.saliency[head])[..., ::-1]
                    stem = f"{name:06d}" if isinstance(name, int) else name
                    (folder / task / f"{stem}.png").write_bytes(
                        cv2.imencode(".png", picture)[1].data
                    )
