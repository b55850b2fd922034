"""The trunk of PULP-DroNet v3 (Lamberti et al. 2024), to train on the same data as ours."""

from torch import Tensor, nn

WIDTH = 32


def convolution(
    inputs: int, outputs: int, size: int | tuple[int, int], stride: int
) -> nn.Sequential:
    rows, columns = (size, size) if isinstance(size, int) else size
    layer = nn.Conv2d(inputs, outputs, size, stride, (rows // 2, columns // 2), bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU6(inplace=True))


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.main = nn.Sequential(
            convolution(inputs, outputs, 3, 2), convolution(outputs, outputs, 3, 1)
        )
        self.shortcut = convolution(inputs, outputs, 1, 2)

    def forward(self, features: Tensor) -> Tensor:
        return self.main(features) + self.shortcut(features)


class DronetTrunk(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            convolution(1, WIDTH, 5, 2),
            nn.MaxPool2d(2),
            _Block(WIDTH, WIDTH),
            _Block(WIDTH, 2 * WIDTH),
            _Block(2 * WIDTH, 4 * WIDTH),
        )

    def forward_features(self, pixels: Tensor) -> Tensor:
        return self.layers(pixels)
