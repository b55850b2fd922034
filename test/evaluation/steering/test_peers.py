import math

import pytest

from drone_stack.core.errors import DroneStackError
from drone_stack.evaluation.steering.judges import load_contender
from drone_stack.recordings.images import read_image


def test_pulp_dronet_v3_gives_its_authors_outputs(test_data):
    peer = load_contender(test_data / "peers/pulp-dronet-v3-resblock-1.0.onnx")
    judgement = peer(read_image(test_data / "himax/test_10/frame_32.png"))
    assert judgement.yaw_rate == pytest.approx(math.radians(90 * 0.11795), abs=1e-4)
    assert judgement.collision == pytest.approx(0.99801, abs=1e-4)
    assert peer.parameters.weights == pytest.approx(320_928, rel=0.01)
    assert peer.parameters.flops == pytest.approx(2 * 41e6, rel=0.02)


@pytest.mark.parametrize("name", ["model.onnx", "model.tflite"])
def test_a_file_that_is_no_model_is_named(tmp_path, name):
    (tmp_path / name).write_text("hello")
    with pytest.raises(DroneStackError, match=name):
        load_contender(tmp_path / name)
