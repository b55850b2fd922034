"""The published PULP-DroNet networks, run from ONNX as their authors run them."""

import math
from pathlib import Path

import cv2
import numpy as np
import onnx
import onnxruntime

from drone_stack.core.camera import resize
from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import Array
from drone_stack.perception.steering.judgement import Judgement, steering_class
from drone_stack.perception.steering.model import Parameters

HIMAX_SIZE = (324, 244)
CROP = (slice(22, 222), slice(62, 262))  # its centre 200 x 200
FULL_YAW_RAD_S = math.pi / 2  # an output of 1


def _cost(path: Path) -> Parameters:
    model = onnx.load(path, load_external_data=False)
    graph = onnx.shape_inference.infer_shapes(model).graph
    weights = {tensor.name: tensor.dims for tensor in graph.initializer}
    shapes = {each.name: each.type.tensor_type.shape.dim for each in graph.value_info}
    flops = 0
    for node in graph.node:
        if node.op_type in ("Conv", "Gemm", "MatMul"):
            places = math.prod(dim.dim_value for dim in shapes.get(node.output[0], ())[2:])
            flops += 2 * places * math.prod(weights.get(node.input[1], (0,)))
    return Parameters(weights=sum(map(math.prod, weights.values())), flops=flops)


class PeerNetwork:
    """A `Judge` for v2, v3 or Tiny v3: grey 200 x 200 in; steering, then collision, out."""

    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        content = path.read_bytes()
        try:
            self._session = onnxruntime.InferenceSession(content, options)
            self(np.zeros((2, 2, 3), np.uint8))
        except Exception as error:  # onnxruntime's errors have no narrower base
            raise DroneStackError(
                f"{path} is not a PULP-DroNet network: 1 x 200 x 200 in, yaw and collision out"
            ) from error
        self.parameters = _cost(path)

    def __call__(self, image: Array) -> Judgement:
        grey = cv2.cvtColor(resize(image, *HIMAX_SIZE), cv2.COLOR_RGB2GRAY)
        pixels = grey[CROP][None, None].astype(np.float32) / 255
        yaw, collision = self._session.run(None, {self._session.get_inputs()[0].name: pixels})
        yaw_rate = yaw.item() * FULL_YAW_RAD_S
        return Judgement(steering_class(yaw_rate), yaw_rate, collision.item(), threshold=0.5)
