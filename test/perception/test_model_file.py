import platform

import cv2
import pytest

from drone_stack.perception.model_file import for_this_processor


@pytest.mark.parametrize(
    ("machine", "features", "expected"),
    [
        ("aarch64", (), "net.int8.tflite"),
        ("x86_64", ("AVX2", "AVX512VNNI"), "net.int8.tflite"),
        ("x86_64", ("AVX2", "AVX512F"), "net.tflite"),
    ],
)
def test_int8_is_chosen_where_it_is_faster_and_exists(
    machine, features, expected, tmp_path, monkeypatch
):
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(
        cv2, "checkHardwareSupport", lambda number: cv2.getHardwareFeatureName(number) in features
    )
    model = tmp_path / "net.tflite"
    assert for_this_processor(model) == model
    (tmp_path / "net.int8.tflite").touch()
    assert for_this_processor(model).name == expected
