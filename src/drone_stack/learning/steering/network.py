"""A backbone with linear heads for steering, yaw rate, collision and room."""

from typing import Any, cast

import timm
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from timm.layers import Attention
from timm.models import VisionTransformer
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from drone_stack.core.errors import DroneStackError, unknown_name
from drone_stack.learning.steering import detail
from drone_stack.learning.steering.dronet import DronetTrunk
from drone_stack.learning.steering.recipes import DRONET, Recipe
from drone_stack.perception.steering.clearance import STRIPS

HEAD_SIZES = {"steering": 3, "yaw_rate": 1, "collision": 1, "log_room": STRIPS}
FRAME_SPREAD = 0.45  # the standard deviation that each frame is scaled to
DETAIL_RATE = 2.5  # it starts from nothing, so it learns this much faster than the heads


def _backbone(recipe: Recipe, channels: int) -> Any:
    if recipe.backbone == DRONET:
        return DronetTrunk()
    if not timm.is_model(recipe.backbone):
        raise DroneStackError(unknown_name("backbone", recipe.backbone, timm.list_models()))
    transformer = recipe.backbone.startswith(("vit_", "deit"))
    size: dict[str, Any] = {"img_size": (recipe.height, recipe.width)} if transformer else {}
    backbone: Any = timm.create_model(
        recipe.backbone, recipe.pretrained, num_classes=0, in_chans=channels, **size
    )
    if isinstance(backbone, VisionTransformer):
        backbone.blocks = backbone.blocks[: recipe.blocks]
        for attention in (layer for layer in backbone.modules() if isinstance(layer, Attention)):
            cast(Any, attention).fused_attn = False  # on a CPU, the fused kernel trains slower
    return backbone


class Located(nn.Module):
    """Each feature as it is, weighted by how far left it lies, and by how central it is.

    A mean over these still knows where things are, and Grad-CAM at this layer has a closed form.
    """

    def __init__(self, columns: int) -> None:
        super().__init__()
        left = torch.linspace(1, -1, columns)[:, None]
        self.left, self.central = nn.Buffer(1.5 * left), nn.Buffer(1.5 - 3 * left.abs())

    def forward(self, grid: Tensor) -> Tensor:
        return torch.cat([grid, grid * self.left, grid * self.central], dim=-1)


class SteeringNetwork(nn.Module):
    """Takes pixels (n, height, width, channels) from 0 to 255."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.recipe = recipe
        self.channels = 1 if recipe.colour == "grey" else 3
        self.backbone = _backbone(recipe, self.channels).to(memory_format=torch.channels_last)
        self.mean = nn.Buffer(255 * torch.tensor(IMAGENET_DEFAULT_MEAN), persistent=False)
        self.std = nn.Buffer(255 * torch.tensor(IMAGENET_DEFAULT_STD), persistent=False)
        with torch.no_grad():
            self.backbone.eval()
            _, rows, columns, depth = self.features(self._blank()).shape
        self.located = Located(columns)
        self.detail, added, column_depth = None, 0, rows * depth
        if recipe.detail:
            self.detail = detail.Detail(self.channels, rows, depth)
            self.detail.to(memory_format=torch.channels_last)
            added, column_depth, columns = detail.DEPTH, detail.COLUMN_DEPTH, 2 * columns
        pooled = {
            "patches": 3 * (depth + added),
            "class-token": depth,
            "flatten": rows * columns * depth,
        }[recipe.pooling]
        self.heads = nn.ModuleDict(
            {name: nn.Linear(pooled, HEAD_SIZES[name]) for name in recipe.heads}
        )
        self.room_by_column = recipe.pooling == "patches" and STRIPS % columns == 0
        if "log_room" in self.heads and self.room_by_column:
            self.heads["log_room"] = nn.Linear(column_depth, STRIPS // columns)
        # The branch knows little but renderings, so the collision head does not listen to it.
        from_backbone = torch.arange(pooled) % (depth + added) < depth
        self.from_backbone = nn.Buffer(from_backbone.float(), persistent=False)
        for weights in self.heads.parameters():
            nn.init.zeros_(weights)  # random heads would wreck pretrained features

    def _blank(self) -> Tensor:
        return torch.zeros(1, self.recipe.height, self.recipe.width, self.channels)

    @property
    def outputs(self) -> tuple[str, ...]:
        explains = self.recipe.pooling == "patches" and {"steering", "collision"} & {*self.heads}
        return (*self.heads, "saliency") if explains else tuple(self.heads)

    def _planes(self, pixels: Tensor) -> Tensor:
        if self.recipe.normalise == "imagenet":
            pixels = (pixels - self.mean) / self.std
        else:  # exposure and contrast drop out
            pixels = pixels - pixels.mean((1, 2, 3), keepdim=True)
            variance = pixels.square().mean((1, 2, 3), keepdim=True)
            pixels = pixels * FRAME_SPREAD * (variance + 1).rsqrt()
        return pixels.permute(0, 3, 1, 2)

    def features(self, pixels: Tensor) -> Tensor:
        return self._encode(self._planes(pixels))[0]

    def _encode(self, planes: Tensor) -> tuple[Tensor, Tensor | None]:
        """The backbone's features (n, rows, columns, depth), and its class token if it has one."""
        features = self.backbone.forward_features(planes)
        if not isinstance(self.backbone, VisionTransformer):
            return features.permute(0, 2, 3, 1), None
        patches = features[:, self.backbone.num_prefix_tokens :]
        return patches.unflatten(1, self.backbone.patch_embed.grid_size), features[:, 0]

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        planes = self._planes(pixels)
        features, token = self._encode(planes)
        grid, columns = features, features.transpose(1, 2).flatten(2)
        if self.detail:
            added, columns = self.detail(planes, features)
            grid = torch.cat([features, added], dim=-1)
        if self.recipe.pooling == "patches":
            located = self.located(grid)
            pooled = located.mean((1, 2))
        else:
            pooled = grid.flatten(1) if self.recipe.pooling == "flatten" else token
        outputs = {}
        for name, head in self.heads.items():
            heard = pooled * self.from_backbone if name == "collision" else pooled
            by_column = name == "log_room" and self.room_by_column
            outputs[name] = head(columns if by_column else heard).flatten(1).float()
        if "steering" in outputs:  # so that evidence for a class is evidence against the others
            outputs["steering"] = outputs["steering"] - outputs["steering"].mean(1, keepdim=True)
        if self.training:
            outputs["features"] = features
        elif "saliency" in self.outputs:
            outputs["saliency"] = (located @ self._gradients().T).permute(0, 3, 1, 2).float()
        return outputs

    def _gradients(self) -> Tensor:
        """Of each score in HEADS by the pooled features: for linear heads, their weights."""
        known = {name: head.get_parameter("weight") for name, head in self.heads.items()}
        some = known.get("steering", known.get("collision"))
        assert some is not None
        steering = known.get("steering", some.new_zeros(3, some.shape[1]))
        collision = known.get("collision", some.new_zeros(1, some.shape[1]))
        return torch.cat([steering - steering.mean(0), collision * self.from_backbone])

    def parameter_groups(self, recipe: Recipe) -> list[dict[str, Any]]:
        """Early blocks learn slowest, to keep what pretraining knows of real photographs."""
        count = len(self.backbone.blocks) if isinstance(self.backbone, VisionTransformer) else 0
        groups: dict[float, list[Tensor]] = {}
        for name, weights in self.named_parameters():
            parts = name.split(".")
            if parts[0] == "heads":
                factor = recipe.head_rate
            elif parts[0] == "detail":
                factor = DETAIL_RATE * recipe.head_rate
            elif count and parts[1] == "blocks":
                factor = recipe.layer_decay ** (count - 1 - int(parts[2]))
            else:
                factor = recipe.layer_decay**count if parts[1] == "patch_embed" else 1.0
            groups.setdefault(factor * recipe.learning_rate, []).append(weights)
        return [{"params": weights, "lr": rate} for rate, weights in groups.items()]

    def cost(self) -> dict[str, int]:
        with torch.no_grad(), FlopCounterMode(display=False) as counter:
            self.eval()(self._blank())
        weights = sum(weights.numel() for weights in self.parameters())
        return {"weights": weights, "flops": counter.get_total_flops()}
