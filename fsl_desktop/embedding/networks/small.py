"""The backbones that need no download. Each gives one view, compared as it is."""

from torch import Tensor, nn

_CHANNELS = 64


class Conv4(nn.Module):
    """The four-block network of Vinyals et al. 2016, on inverted grey pictures."""

    def __init__(self) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            *(
                # Pooling before the ReLU gives the same result for a quarter of its work.
                nn.Sequential(
                    nn.Conv2d(inputs, _CHANNELS, 3, padding=1, bias=False),
                    nn.BatchNorm2d(_CHANNELS),
                    nn.MaxPool2d(2),
                    nn.ReLU(),
                )
                for inputs in (1, _CHANNELS, _CHANNELS, _CHANNELS)
            )
        )

    def forward(self, pixels: Tensor) -> Tensor:
        return self.from_ink(ink(pixels).to(next(self.parameters()).dtype)).float()

    def from_ink(self, pictures: Tensor) -> Tensor:
        features: Tensor = self.trunk(pictures)
        return features.flatten(1)


def ink(pixels: Tensor) -> Tensor:
    """(n, size, size, channels) uint8 to (n, 1, size, size): 0 for white, 1 for black."""
    return 1 - pixels.float().mean(3)[:, None] / 255


class Pixels(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk = nn.Flatten()

    def forward(self, pixels: Tensor) -> Tensor:
        flat: Tensor = self.trunk(pixels.float() / 255)
        return flat
