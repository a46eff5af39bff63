"""PyTorch, with one process for each device under DistributedDataParallel."""

import os
from typing import Any

import torch
from job import LEARNING_RATE, MOMENTUM, Job, RefusalError
from networks import Layer, Network
from torch import distributed, nn


def module_for(layer: Layer, network: Network) -> Any:
    channels = network.layers[layer.inputs[0]].channels
    if layer.kind in ("conv", "dense"):
        if layer.kind == "conv":
            module = nn.Conv2d(
                channels, layer.channels, layer.kernel, layer.stride, layer.padding, bias=layer.bias
            )
        else:
            module = nn.Linear(channels, layer.channels)
        nn.init.kaiming_uniform_(module.weight)
        return module
    if layer.kind == "norm":
        module = nn.BatchNorm2d(channels)
        nn.init.constant_(module.weight, layer.gain)
        return module
    if layer.kind in ("max", "mean"):
        return (nn.MaxPool2d if layer.kind == "max" else nn.AvgPool2d)(
            layer.kernel, layer.stride, layer.padding
        )
    return {"relu": nn.ReLU(inplace=True), "flatten": nn.Flatten()}.get(layer.kind, nn.Identity())


class Model(nn.Module):  # type: ignore[misc]
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.layers = network.layers[1:]
        self.parts = nn.ModuleList(module_for(layer, network) for layer in self.layers)
        self.last_use = {x: place for place, layer in enumerate(self.layers, 1) for x in layer.inputs}

    def forward(self, images: Any) -> Any:
        values = {0: images}
        for place, (layer, part) in enumerate(zip(self.layers, self.parts, strict=True), 1):
            inputs = [values.pop(x) if self.last_use[x] == place else values[x] for x in layer.inputs]
            if layer.kind == "add":
                values[place] = inputs[0] + inputs[1]
            else:
                values[place] = torch.cat(inputs, 1) if layer.kind == "concat" else part(inputs[0])
        return values[len(self.layers)]


class Driver:
    def __init__(self, job: Job, network: Network) -> None:
        self.job = job
        self.facts = {"library": f"PyTorch {torch.__version__}", "format": job.format or "nchw"}
        self.device = self.open_gpu() if job.on_gpus else torch.device("cpu")
        if not job.on_gpus and job.neighbours > 1:
            torch.set_num_threads(max(1, len(os.sched_getaffinity(0)) // job.neighbours))
        torch.manual_seed(job.seed)
        self.layout = torch.channels_last if job.format == "nhwc" else torch.contiguous_format
        self.model = Model(network).to(self.device, memory_format=self.layout)
        self.weights = sum(weight.numel() for weight in self.model.parameters())
        if job.ranks > 1:
            self.facts["reduce"] = "nccl" if job.on_gpus and job.reduce != "copy" else "gloo"
            distributed.init_process_group(
                self.facts["reduce"], f"tcp://{job.meet}", rank=job.rank, world_size=job.ranks
            )
            self.model = nn.parallel.DistributedDataParallel(self.model, broadcast_buffers=False)
        self.optimizer = torch.optim.SGD(self.model.parameters(), LEARNING_RATE / job.loss_scale, MOMENTUM)
        self.narrow = {"half": torch.float16, "bf16": torch.bfloat16}.get(job.precision)

    def open_gpu(self) -> Any:
        device = torch.device("cuda", self.job.gpu_numbers(torch.cuda.device_count())[0])
        torch.cuda.set_device(device)
        if self.job.precision in ("tf32", "bf16") and torch.cuda.get_device_capability(device)[0] < 8:
            raise RefusalError("invalid-point", f"this GPU has no precision={self.job.precision}")
        torch.backends.cudnn.benchmark = True
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = self.job.precision == "tf32"
        self.facts["cuda"] = (
            f"{torch.version.cuda or torch.version.hip}, cuDNN {torch.backends.cudnn.version()}"
        )
        return device

    def load(self, images: Any, labels: Any) -> None:
        pixels = torch.from_numpy(images).to(self.device).permute(0, 3, 1, 2)
        self.images = (pixels.float() / 128 - 1).contiguous(memory_format=self.layout)
        self.labels = torch.from_numpy(labels).to(self.device)

    def step(self) -> None:
        with (
            torch.set_grad_enabled(not self.job.forward_only),
            torch.autocast(self.device.type, self.narrow, enabled=self.narrow is not None),
        ):
            self.loss = nn.functional.cross_entropy(self.model(self.images).float(), self.labels)
        if not self.job.forward_only:
            self.optimizer.zero_grad()
            (self.loss * self.job.loss_scale).backward()
            self.optimizer.step()

    def finish(self) -> float:
        loss = self.loss.detach().clone()
        if self.job.ranks > 1:
            distributed.all_reduce(loss)
        return float(loss.item()) / self.job.ranks
