"""The five networks as plain data, which each framework's driver builds in its own way."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

Kind = Literal["input", "conv", "norm", "relu", "max", "mean", "add", "concat", "flatten", "dense"]
Pair = tuple[int, int]
CLASSES = 1000


@dataclass(frozen=True)
class Layer:
    kind: Kind
    inputs: tuple[int, ...]  # Places of earlier layers.
    channels: int  # Of its output, which is square.
    side: int
    kernel: Pair = (1, 1)
    stride: int = 1
    padding: Pair = (0, 0)
    bias: bool = False
    gain: float = 1  # A norm's first scale.


class Network:
    """Each method adds a layer, and returns its place. The last layer gives the logits."""

    def __init__(self, side: int) -> None:
        self.layers = [Layer("input", (), 3, side)]

    def add(self, layer: Layer) -> int:
        self.layers.append(layer)
        return len(self.layers) - 1

    def window(
        self,
        kind: Kind,
        x: int,
        kernel: Pair,
        stride: int,
        padding: Pair,
        channels: int = 0,
        bias: bool = False,
    ) -> int:
        source = self.layers[x]
        side = (source.side + 2 * padding[0] - kernel[0]) // stride + 1
        return self.add(Layer(kind, (x,), channels or source.channels, side, kernel, stride, padding, bias))

    def pool(self, kind: Kind, x: int, kernel: int, stride: int, padding: int = 0) -> int:
        return self.window(kind, x, (kernel, kernel), stride, (padding, padding))

    def alike(self, kind: Kind, *inputs: int, gain: float = 1) -> int:
        sources = [self.layers[x] for x in inputs]
        channels = sum(source.channels for source in sources) if kind == "concat" else sources[0].channels
        return self.add(Layer(kind, inputs, channels, sources[0].side, gain=gain))

    def biased(self, x: int, channels: int, kernel: int, stride: int = 1, padding: int = 1) -> int:
        return self.alike(
            "relu", self.window("conv", x, (kernel, kernel), stride, (padding, padding), channels, True)
        )

    def normed(
        self,
        x: int,
        channels: int,
        kernel: int | Pair = 1,
        stride: int = 1,
        padded: bool = True,
        gain: float = 1,
    ) -> int:
        shape = (kernel, kernel) if isinstance(kernel, int) else kernel
        padding = (shape[0] // 2, shape[1] // 2) if padded else (0, 0)
        return self.alike("norm", self.window("conv", x, shape, stride, padding, channels), gain=gain)

    def unit(
        self, x: int, channels: int, kernel: int | Pair = 1, stride: int = 1, padded: bool = True
    ) -> int:
        return self.alike("relu", self.normed(x, channels, kernel, stride, padded))

    def classify(self, x: int, *hidden: int) -> "Network":
        """Without hidden layers, each channel is first averaged."""
        if not hidden:
            x = self.pool("mean", x, self.layers[x].side, 1)
        x = self.add(Layer("flatten", (x,), self.layers[x].channels * self.layers[x].side ** 2, 1))
        for width in hidden:
            x = self.alike("relu", self.add(Layer("dense", (x,), width, 1, bias=True)))
        self.add(Layer("dense", (x,), CLASSES, 1, bias=True))
        return self

    def fan_in(self, layer: Layer) -> int:
        weighted = layer.kind in ("conv", "dense")
        return self.layers[layer.inputs[0]].channels * layer.kernel[0] * layer.kernel[1] if weighted else 0

    def weights(self) -> int:
        return sum(
            layer.channels * (self.fan_in(layer) + layer.bias + 2 * (layer.kind == "norm"))
            for layer in self.layers
        )

    def forward_flops(self) -> int:
        """Of the convolutions and dense layers, for one image."""
        return sum(2 * self.fan_in(layer) * layer.channels * layer.side**2 for layer in self.layers)


def alexnet() -> Network:
    """In one tower (Krizhevsky, 2014)."""
    net = Network(224)
    x = net.pool("max", net.biased(0, 64, 11, 4, 2), 3, 2)
    x = net.pool("max", net.biased(x, 192, 5, 1, 2), 3, 2)
    for channels in (384, 256, 256):
        x = net.biased(x, channels, 3)
    return net.classify(net.pool("max", x, 3, 2), 4096, 4096)


def vgg16() -> Network:
    net, x = Network(224), 0
    for count, channels in ((2, 64), (2, 128), (3, 256), (3, 512), (3, 512)):
        for _ in range(count):
            x = net.biased(x, channels, 3)
        x = net.pool("max", x, 2, 2)
    return net.classify(x, 4096, 4096)


def resnet(*stages: int) -> Network:
    """Version 1.5, which strides in the 3 x 3 convolution. A small gain keeps deep ones in half's range."""
    net = Network(224)
    x = net.pool("max", net.unit(0, 64, 7, 2), 3, 2, 1)
    for stage, blocks in enumerate(stages):
        width = 64 << stage
        for block in range(blocks):
            stride = 2 if stage > 0 and block == 0 else 1
            branch = net.normed(net.unit(net.unit(x, width), width, 3, stride), 4 * width, gain=0.2)
            shortcut = net.normed(x, 4 * width, 1, stride) if block == 0 else x
            x = net.alike("relu", net.alike("add", branch, shortcut))
    return net.classify(x)


def inception3() -> Network:
    """Without the auxiliary classifier."""
    net = Network(299)
    across, down = (1, 7), (7, 1)

    def chain(x: int, *steps: tuple[int, int | Pair]) -> int:
        for channels, kernel in steps:
            x = net.unit(x, channels, kernel)
        return x

    def pooled(x: int, channels: int) -> int:
        return net.unit(net.pool("mean", x, 3, 1, 1), channels)

    def halved(x: int, channels: int) -> int:
        return net.unit(x, channels, 3, 2, padded=False)

    def forked(x: int) -> tuple[int, int]:
        return net.unit(x, 384, (1, 3)), net.unit(x, 384, (3, 1))

    x = net.pool("max", net.unit(net.unit(halved(0, 32), 32, 3, padded=False), 64, 3), 3, 2)
    x = net.pool("max", net.unit(net.unit(x, 80), 192, 3, padded=False), 3, 2)
    for width in (32, 64, 64):
        wide, deep = chain(x, (48, 1), (64, 5)), chain(x, (64, 1), (96, 3), (96, 3))
        x = net.alike("concat", net.unit(x, 64), wide, deep, pooled(x, width))
    x = net.alike("concat", halved(x, 384), halved(chain(x, (64, 1), (96, 3)), 96), net.pool("max", x, 3, 2))
    for width in (128, 160, 160, 192):
        wide = chain(x, (width, 1), (width, across), (192, down))
        deep = chain(x, (width, 1), (width, down), (width, across), (width, down), (192, across))
        x = net.alike("concat", net.unit(x, 192), wide, deep, pooled(x, 192))
    deep = halved(chain(x, (192, 1), (192, across), (192, down)), 192)
    x = net.alike("concat", halved(net.unit(x, 192), 320), deep, net.pool("max", x, 3, 2))
    for _ in range(2):
        x = net.alike(
            "concat",
            net.unit(x, 320),
            *forked(net.unit(x, 384)),
            *forked(chain(x, (448, 1), (384, 3))),
            pooled(x, 192),
        )
    return net.classify(x)


NETWORKS: dict[str, Callable[[], Network]] = {
    "alexnet": alexnet,
    "inception3": inception3,
    "resnet50": lambda: resnet(3, 4, 6, 3),
    "resnet152": lambda: resnet(3, 8, 36, 3),
    "vgg16": vgg16,
}
