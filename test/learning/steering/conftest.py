import math

import cv2
import numpy as np
import pytest


@pytest.fixture(scope="session")
def write_acquisition():
    """Writes a flight in the v3 layout. A bright door shows where to turn; a dark box blocks."""

    def write(folder, frames=12, seed=0, partitions=None):
        rng = np.random.default_rng(seed)
        (folder / "images").mkdir(parents=True)
        plain, partitioned = ["filename,label_yaw_rate,label_collision"], []
        for index in range(frames):
            side, blocked, name = index % 3, index % 2, f"{900 + 50 * index}.jpeg"
            image = rng.integers(90, 130, (48, 64), np.uint8)
            image[4:28, 2 + 22 * side : 18 + 22 * side] = 250
            image[34:, 12:52] //= 1 + 9 * blocked
            cv2.imwrite(str(folder / "images" / name), image)
            plain.append(f"{name},{math.degrees(0.5) * (1 - side)},{blocked}")
            if partitions:
                part = partitions[index % len(partitions)]
                partitioned.append(plain[-1].replace(",", f",{part},", 1))
        (folder / "labeled_images.csv").write_text("\n".join(plain))
        if partitions:
            header = "filename,partition,label_yaw_rate,label_collision"
            (folder / "labels_partitioned.csv").write_text("\n".join([header, *partitioned]))
        return folder

    return write
