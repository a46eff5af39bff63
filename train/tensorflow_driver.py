"""TensorFlow 2 with Keras layers, under one of its distribution strategies."""

import math
from typing import Any

import tensorflow as tf
from job import LEARNING_RATE, MOMENTUM, Job, RefusalError
from networks import Layer, Network

keras = tf.keras


def apply_layer(layer: Layer, inputs: list[Any], order: str) -> Any:
    layers, x = keras.layers, inputs[0]
    axis = 1 if order == "channels_first" else -1
    # Keras pads only so as to keep the size, and otherwise than the others do when it strides.
    keeps_size = layer.stride == 1 and layer.padding != (0, 0)
    if layer.padding != (0, 0) and not keeps_size:
        x = layers.ZeroPadding2D(layer.padding, data_format=order)(x)
    window = {"strides": layer.stride, "padding": "same" if keeps_size else "valid", "data_format": order}
    match layer.kind:
        case "conv":
            return layers.Conv2D(
                layer.channels, layer.kernel, use_bias=layer.bias, kernel_initializer="he_uniform", **window
            )(x)
        case "dense":
            return layers.Dense(layer.channels, kernel_initializer="he_uniform")(x)
        case "norm":
            return layers.BatchNormalization(axis, gamma_initializer=keras.initializers.Constant(layer.gain))(
                x
            )
        case "max" | "mean":
            return (layers.MaxPooling2D if layer.kind == "max" else layers.AveragePooling2D)(
                layer.kernel, **window
            )(x)
        case "add" | "concat":
            return (layers.Add() if layer.kind == "add" else layers.Concatenate(axis))(inputs)
    return (layers.ReLU() if layer.kind == "relu" else layers.Flatten())(x)


def build(network: Network, order: str) -> Any:
    side = network.layers[0].side
    values = [keras.Input((3, side, side) if order == "channels_first" else (side, side, 3))]
    for layer in network.layers[1:]:
        values.append(apply_layer(layer, [values[x] for x in layer.inputs], order))
    return keras.Model(values[0], values[-1])


def open_devices(job: Job) -> list[str]:
    """No other GPU stays visible, so nothing can be placed on one."""
    gpus = tf.config.list_physical_devices("GPU")
    chosen = [gpus[number] for number in job.gpu_numbers(len(gpus))] if job.on_gpus else []
    tf.config.set_visible_devices(chosen, "GPU")
    tf.config.experimental.enable_tensor_float_32_execution(job.precision == "tf32")
    for gpu in chosen:
        generation = tf.config.experimental.get_device_details(gpu).get("compute_capability", (8,))[0]
        if job.precision in ("tf32", "bf16") and generation < 8:
            raise RefusalError("invalid-point", f"this GPU has no precision={job.precision}")
    if not job.on_gpus:
        parts = [tf.config.LogicalDeviceConfiguration() for _ in job.devices]
        tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], parts)
    return [f"/{'GPU' if job.on_gpus else 'CPU'}:{i}" for i in range(len(job.devices))]


def strategy_for(job: Job, devices: list[str]) -> tuple[Any, str]:
    if job.parameters == "host":
        return tf.distribute.experimental.CentralStorageStrategy(devices, "/CPU:0"), "copy"
    if len(devices) == 1:
        return tf.distribute.OneDeviceStrategy(devices[0]), "none"
    if job.on_gpus and job.reduce != "copy":
        return tf.distribute.MirroredStrategy(devices, tf.distribute.NcclAllReduce()), "nccl"
    return tf.distribute.MirroredStrategy(devices, tf.distribute.ReductionToOneDevice()), "copy"


class Driver:
    def __init__(self, job: Job, network: Network) -> None:
        self.job = job
        self.strategy, reduce = strategy_for(job, open_devices(job))
        self.format = job.format or ("nchw" if job.on_gpus else "nhwc")
        self.facts = {"library": f"TensorFlow {tf.__version__}", "format": self.format, "reduce": reduce}
        if job.on_gpus:
            built = tf.sysconfig.get_build_info()
            self.facts["cuda"] = f"{built.get('cuda_version')}, cuDNN {built.get('cudnn_version')}"
        keras.utils.set_random_seed(job.seed)
        keras.mixed_precision.set_global_policy(
            {"half": "mixed_float16", "bf16": "mixed_bfloat16"}.get(job.precision, "float32")
        )
        with self.strategy.scope():
            self.model = build(network, "channels_first" if self.format == "nchw" else "channels_last")
            self.optimizer = keras.optimizers.SGD(LEARNING_RATE / job.loss_scale, MOMENTUM)
            self.optimizer.build(self.model.trainable_variables)
        self.weights = sum(math.prod(weight.shape) for weight in self.model.trainable_variables)
        self.compiled = tf.function(self.step_on_all, autograph=False)

    def step_on_one(self, images: Any, labels: Any) -> Any:
        with tf.GradientTape() as tape:
            logits = tf.cast(self.model(images, training=True), tf.float32)
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
            loss = tf.reduce_mean(losses) / len(self.job.devices)
            scaled = loss * self.job.loss_scale
        if not self.job.forward_only:
            weights = self.model.trainable_variables
            self.optimizer.apply_gradients(zip(tape.gradient(scaled, weights), weights, strict=True))
        return loss

    def step_on_all(self, images: Any, labels: Any) -> Any:
        return self.strategy.reduce("SUM", self.strategy.run(self.step_on_one, (images, labels)), None)

    def load(self, images: Any, labels: Any) -> None:
        def part_for(context: Any) -> tuple[Any, Any]:
            replica, batch = context.replica_id_in_sync_group, self.job.batch
            with tf.device(self.strategy.extended.worker_devices[replica]):
                pixels = (
                    tf.cast(tf.identity(images[replica * batch : (replica + 1) * batch]), tf.float32) / 128
                    - 1
                )
                ordered = tf.transpose(pixels, (0, 3, 1, 2)) if self.format == "nchw" else pixels
                return ordered, tf.identity(labels[replica * batch : (replica + 1) * batch])

        self.batch = self.strategy.experimental_distribute_values_from_function(part_for)

    def step(self) -> None:
        try:
            self.loss = self.compiled(*self.batch)
        except (tf.errors.UnimplementedError, tf.errors.InvalidArgumentError) as error:
            if self.job.on_gpus or self.format != "nchw":
                raise
            raise RefusalError("invalid-point", "on this CPU, TensorFlow has no format=nchw") from error

    def finish(self) -> float:
        tf.test.experimental.sync_devices()
        return float(self.loss)
