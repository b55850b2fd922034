"""The denoiser and the locator on a recording, with no vehicle."""

from collections.abc import Iterator

from drone_stack.perception.denoiser import denoise_for_networks
from drone_stack.perception.locator.aligner import Sight
from drone_stack.perception.locator.place import Place, Places
from drone_stack.perception.locator.stage import Locates
from drone_stack.recordings.recording import Recording
from drone_stack.recordings.shots import shots


def locate_recording(locator: Locates, recording: Recording) -> Iterator[tuple[str | int, Place]]:
    """Each frame's name and place, taking the frames as a sequence."""
    places = Places(locator.route)
    for shot in shots(recording):
        image = denoise_for_networks(shot.frame.image)
        sight = Sight.of(image, shot.camera or locator.route.camera, shot.tilt)
        yield shot.name, places.of(locator.locate(shot.frame.stamp, sight, shot.pose))
