"""A small convolutional branch beside the transformer, for edges that are finer than a patch."""

from torch import Tensor, nn
from torch.nn import functional

from drone_stack.learning.steering.dronet import convolution

DEPTH = 64
COLUMN_DEPTH = 128


class Detail(nn.Module):
    """Works at twice the resolution of a grid of 16-pixel patches, with that grid as context."""

    def __init__(self, channels: int, rows: int, depth: int) -> None:
        super().__init__()
        self.edges = nn.Sequential(
            convolution(channels, 16, 5, 2),
            convolution(16, 32, 3, 2),
            convolution(32, 32, 3, 1),
            convolution(32, DEPTH, 3, 2),
        )
        self.context = nn.Linear(depth, 4 * DEPTH)
        self.mix = convolution(DEPTH, DEPTH, 3, 1)
        self.coarse = convolution(DEPTH, DEPTH, 3, 2)
        self.column = nn.Linear(2 * rows * DEPTH, COLUMN_DEPTH)
        self.neighbours = nn.ModuleList(
            convolution(COLUMN_DEPTH, COLUMN_DEPTH, (1, 5), 1) for _ in range(2)
        )

    def forward(self, planes: Tensor, grid: Tensor) -> tuple[Tensor, Tensor]:
        """Features for each patch (n, rows, columns, DEPTH), and for each half of a column."""
        context = functional.pixel_shuffle(self.context(grid).permute(0, 3, 1, 2), 2)
        fine = self.edges(planes) + context
        fine = fine + self.mix(fine)
        columns = self.column(fine.permute(0, 3, 2, 1).flatten(2))[:, None].permute(0, 3, 1, 2)
        for layer in self.neighbours:
            columns = columns + layer(columns)
        return self.coarse(fine).permute(0, 2, 3, 1), columns.permute(0, 2, 3, 1)[:, 0]
