"""The networks of optimize_models.py that no installed library builds, in PyTorch."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional


class MobileNetV2(nn.Module):
    """MobileNetV2, over a checkpoint with timm's names."""

    STAGES = ((1, 1), (2, 2), (3, 2), (4, 2), (3, 1), (3, 2), (1, 1))  # Blocks, and the first block's stride.

    def __init__(self, weights: Mapping[str, Tensor]) -> None:
        super().__init__()
        self.weights = dict(weights)

    def layer(self, x: Tensor, conv: str, norm: str, stride: int = 1) -> Tensor:
        kernel = self.weights[f"{conv}.weight"]
        x = functional.conv2d(x, kernel, None, stride, kernel.shape[-1] // 2, groups=x.shape[1] // kernel.shape[1])
        parts = ("running_mean", "running_var", "weight", "bias")
        return functional.batch_norm(x, *(self.weights[f"{norm}.{part}"] for part in parts))

    def block(self, x: Tensor, name: str, stride: int) -> Tensor:
        expands = f"{name}.conv_pwl.weight" in self.weights
        convs = ("conv_pw", "conv_dw", "conv_pwl") if expands else ("conv_dw", "conv_pw")
        y = x
        for number, conv in enumerate(convs, 1):
            y = self.layer(y, f"{name}.{conv}", f"{name}.bn{number}", stride if conv == "conv_dw" else 1)
            if number < len(convs):
                y = functional.relu6(y)
        return x + y if y.shape[1:] == x.shape[1:] else y

    def forward(self, image: Tensor) -> Tensor:
        x = functional.relu6(self.layer(image, "conv_stem", "bn1", 2))
        for stage, (blocks, stride) in enumerate(self.STAGES):
            for index in range(blocks):
                x = self.block(x, f"blocks.{stage}.{index}", stride if index == 0 else 1)
        pooled = functional.adaptive_avg_pool2d(functional.relu6(self.layer(x, "conv_head", "bn2")), 1).flatten(1)
        return functional.linear(pooled, self.weights["classifier.weight"], self.weights["classifier.bias"])


def unit(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Module:
    """Returns a convolution with its normalization and SiLU. One pass in training mode sets the statistics."""
    conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs, eps=1e-3, momentum=1.0), nn.SiLU())


class CrossStage(nn.Module):
    """The block that YOLOv8 calls C2f."""

    def __init__(self, inputs: int, outputs: int, depth: int = 1, residual: bool = False) -> None:
        super().__init__()
        half, self.residual = outputs // 2, residual
        self.first, self.last = unit(inputs, outputs, 1), unit((2 + depth) * half, outputs, 1)
        self.pairs = nn.ModuleList(nn.Sequential(unit(half, half, 3), unit(half, half, 3)) for _ in range(depth))

    def forward(self, x: Tensor) -> Tensor:
        parts = list(self.first(x).chunk(2, 1))
        for pair in self.pairs:
            parts.append(parts[-1] + pair(parts[-1]) if self.residual else pair(parts[-1]))
        return self.last(torch.cat(parts, 1))


class Pyramid(nn.Module):
    """The block that YOLOv8 calls SPPF."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first, self.last = unit(channels, channels // 2, 1), unit(2 * channels, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        parts = [self.first(x)]
        for _ in range(3):
            parts.append(functional.max_pool2d(parts[-1], 5, 1, 2))
        return self.last(torch.cat(parts, 1))


class Detector(nn.Module):
    """YOLOv8's head, which gives a box and 80 scores for each cell of three grids."""

    BINS, CLASSES, STRIDES = 16, 80, (8, 16, 32)

    def __init__(self, side: int, channels: tuple[int, ...]) -> None:
        super().__init__()

        def branches(width: int) -> nn.ModuleList:
            return nn.ModuleList(
                nn.Sequential(unit(inputs, width, 3), unit(width, width, 3), nn.Conv2d(width, width, 1))
                for inputs in channels
            )

        self.boxes, self.scores = branches(4 * self.BINS), branches(self.CLASSES)
        grids = [torch.arange(side // stride) + 0.5 for stride in self.STRIDES]
        self.centres = torch.cat([torch.cartesian_prod(grid, grid).flip(1) for grid in grids]).T.contiguous()[None]
        self.strides = torch.cat([torch.full([(side // stride) ** 2], float(stride)) for stride in self.STRIDES])
        self.bins = torch.arange(self.BINS, dtype=torch.float32).view(1, -1, 1, 1)

    def forward(self, levels: list[Tensor]) -> Tensor:
        branches = zip(levels, self.boxes, self.scores, strict=True)
        cells = torch.cat([torch.cat([box(x), score(x)], 1).flatten(2) for x, box, score in branches], 2)
        boxes, scores = cells.split([4 * self.BINS, self.CLASSES], 1)
        odds = boxes.unflatten(1, (4, self.BINS)).transpose(1, 2).softmax(1)
        before, after = functional.conv2d(odds, self.bins).flatten(1, 2).chunk(2, 1)
        low, high = self.centres - before, self.centres + after
        return torch.cat([torch.cat([(low + high) / 2, high - low], 1) * self.strides, scores.sigmoid()], 1)


class YoloV8n(nn.Module):
    """The architecture of YOLOv8n, for square images."""

    def __init__(self, side: int) -> None:
        super().__init__()
        stem = (unit(3, 16, 3, 2), unit(16, 32, 3, 2), CrossStage(32, 32, 1, True))
        self.to_fine = nn.Sequential(*stem, unit(32, 64, 3, 2), CrossStage(64, 64, 2, True))
        self.to_middle = nn.Sequential(unit(64, 128, 3, 2), CrossStage(128, 128, 2, True))
        self.to_coarse = nn.Sequential(unit(128, 256, 3, 2), CrossStage(256, 256, 1, True), Pyramid(256))
        self.enlarge = nn.Upsample(scale_factor=2)
        self.up_middle, self.up_fine = CrossStage(384, 128), CrossStage(192, 64)
        self.shrink_fine, self.down_middle = unit(64, 64, 3, 2), CrossStage(192, 128)
        self.shrink_middle, self.down_coarse = unit(128, 128, 3, 2), CrossStage(384, 256)
        self.detector = Detector(side, (64, 128, 256))

    def forward(self, image: Tensor) -> Tensor:
        fine = self.to_fine(image)
        middle = self.to_middle(fine)
        coarse = self.to_coarse(middle)
        middle = self.up_middle(torch.cat([self.enlarge(coarse), middle], 1))
        fine = self.up_fine(torch.cat([self.enlarge(middle), fine], 1))
        middle = self.down_middle(torch.cat([self.shrink_fine(fine), middle], 1))
        coarse = self.down_coarse(torch.cat([self.shrink_middle(middle), coarse], 1))
        return self.detector([fine, middle, coarse])


class Encoder(nn.Module):
    """An encoder of the transformers library, giving only its last hidden state."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: Tensor) -> Tensor:
        return self.model(x).last_hidden_state


class DecoderStep(nn.Module):
    """One step of a language model, whose cache is a flat list: each layer's keys, and then its values."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Tensor, attention_mask: Tensor, position_ids: Tensor, past: list[Tensor]):
        from transformers import DynamicCache

        cache = DynamicCache(list(zip(past[::2], past[1::2], strict=True)))
        out = self.model(input_ids, attention_mask, position_ids, past_key_values=cache, use_cache=True)
        return out.logits, *flat_cache(out.past_key_values)


def flat_cache(cache) -> list[Tensor]:
    return [tensor for layer in cache.layers for tensor in (layer.keys, layer.values)]
