"""MXNet 1.9 with a symbol and a module, as its train_imagenet.py has."""

import os
from typing import Any

import numpy
from job import LEARNING_RATE, MOMENTUM, Job
from networks import Layer, Network

# MXNet retired before NumPy dropped this name, and it would use TF32 unasked.
vars(numpy).setdefault("bool", bool)
os.environ["NVIDIA_TF32_OVERRIDE"] = "0"
import mxnet as mx  # noqa: E402


def apply_layer(layer: Layer, inputs: list[Any], layout: str) -> Any:
    sym, x = mx.sym, inputs[0]
    axis = layout.index("C")
    window = {"kernel": layer.kernel, "stride": (layer.stride,) * 2, "pad": layer.padding, "layout": layout}
    match layer.kind:
        case "conv":
            return sym.Convolution(x, num_filter=layer.channels, no_bias=not layer.bias, **window)
        case "dense":
            return sym.FullyConnected(x, num_hidden=layer.channels)
        case "norm":
            gamma = sym.Variable(
                mx.name.NameManager.current.get(None, "scale") + "_gamma", init=mx.init.Constant(layer.gain)
            )
            return sym.BatchNorm(x, gamma, fix_gamma=False, axis=axis)
        case "max" | "mean":
            return sym.Pooling(x, pool_type="max" if layer.kind == "max" else "avg", **window)
        case "add" | "concat":
            return x + inputs[1] if layer.kind == "add" else sym.concat(*inputs, dim=axis)
    return sym.Activation(x, act_type="relu") if layer.kind == "relu" else sym.flatten(x)


def build(network: Network, job: Job, layout: str) -> Any:
    """Its outputs are the chances of the classes, whose gradient trains it, and the losses."""
    values = [mx.sym.Cast(mx.sym.Variable("data"), dtype="float16" if job.precision == "half" else "float32")]
    for layer in network.layers[1:]:
        values.append(apply_layer(layer, [values[x] for x in layer.inputs], layout))
    logits, labels = mx.sym.Cast(values[-1], dtype="float32"), mx.sym.Variable("softmax_label")
    losses = mx.sym.BlockGrad(-mx.sym.pick(mx.sym.log_softmax(logits), labels))
    return mx.sym.Group([mx.sym.SoftmaxOutput(logits, labels, grad_scale=job.loss_scale), losses])


class Driver:
    def __init__(self, job: Job, network: Network) -> None:
        self.job = job
        self.layout = (job.format or "nchw").upper()
        if job.on_gpus:
            self.contexts = [mx.gpu(number) for number in job.gpu_numbers(mx.context.num_gpus())]
        else:
            self.contexts = [mx.cpu(number) for number in range(len(job.devices))]
        has_nccl = job.on_gpus and mx.runtime.Features().is_enabled("NCCL")
        by_nccl = job.reduce == "nccl" or (job.reduce == "auto" and has_nccl)
        store = "local" if job.parameters == "host" or not job.on_gpus else "nccl" if by_nccl else "device"
        self.facts = {
            "library": f"MXNet {mx.__version__}",
            "format": self.layout.lower(),
            "reduce": f"kvstore {store}",
        }

        mx.random.seed(job.seed)
        count, side = job.batch * len(job.devices), network.layers[0].side
        shape = (count, 3, side, side) if self.layout == "NCHW" else (count, side, side, 3)
        self.module = mx.mod.Module(build(network, job, self.layout), context=self.contexts)
        self.module.bind([("data", shape)], [("softmax_label", (count,))], for_training=not job.forward_only)
        self.module.init_params(mx.init.Xavier(factor_type="in", magnitude=6))
        self.weights = sum(weight.size for weight in self.module.get_params()[0].values())
        if not job.forward_only:
            rates = {
                "learning_rate": LEARNING_RATE / job.loss_scale,
                "momentum": MOMENTUM,
                "multi_precision": True,
            }
            self.module.init_optimizer(
                mx.kv.create(store) if job.parameters == "host" else store, "sgd", rates
            )

    def load(self, images: Any, labels: Any) -> None:
        pixels = mx.nd.array(images, self.contexts[0], "uint8").astype("float32") / 128 - 1
        ordered = pixels.transpose((0, 3, 1, 2)) if self.layout == "NCHW" else pixels
        self.batch = mx.io.DataBatch([ordered], [mx.nd.array(labels, self.contexts[0])])

    def step(self) -> None:
        self.module.forward(self.batch, is_train=True)
        if not self.job.forward_only:
            self.module.backward()
            self.module.update()

    def finish(self) -> float:
        mx.nd.waitall()
        return float(self.module.get_outputs()[1].mean().asscalar())
