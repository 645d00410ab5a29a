"""Write small TensorFlow Lite files, and run them with LiteRT's reference kernels."""

import math
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from tflite_answers import litert

NONE, RELU, UNIT, RELU6 = range(4)
SAME, VALID = range(2)
_TYPES = {
    name: getattr(schema.TensorType, name.upper())
    for name in ("int8", "uint8", "int16", "int32", "float16", "float32")
}


class Net:
    """Each method adds an operator on the tensor `x`, or on the last, and returns its result."""

    def __init__(self, shape, seed=0, kind="int8", scale=0.02, zero=None):
        self.random, self.kind = np.random.default_rng(seed), kind
        self.tensors, self.operators, self.codes, self.buffers = [], [], [], [schema.BufferT()]
        zero = int(self.random.choice([-128, 0, 17, -90])) if zero is None else zero
        self.last = self.tensor([1, *shape], scale, zero)

    def tensor(self, shape, scale=None, zero=0, kind=None, data=None, axis=0):
        it, kind = schema.TensorT(), kind or self.kind
        it.shape, it.type, it.name = list(map(int, shape)), _TYPES[kind], f"t{len(self.tensors)}"
        if scale is not None and not kind.startswith("float"):
            it.quantization = schema.QuantizationParametersT()
            it.quantization.scale = np.float32(np.atleast_1d(scale)).tolist()
            it.quantization.zeroPoint = [zero] * np.size(scale)
            it.quantization.quantizedDimension = axis
        if data is not None:
            it.buffer = len(self.buffers)
            self.buffers.append(schema.BufferT())
            self.buffers[-1].data = np.frombuffer(np.asarray(data, kind).tobytes(), np.uint8)
        self.tensors.append(it)
        return len(self.tensors) - 1

    def integers(self, values):
        return self.tensor(np.shape(values), kind="int32", data=values)

    def shape(self, x=None):
        return self.tensors[self.last if x is None else x].shape

    def coding(self, x=None):
        it = self.tensors[self.last if x is None else x].quantization
        return (it.scale[0], it.zeroPoint[0]) if it else (1.0, 0)

    def operator(self, name, inputs, shape, coding=None, options=None, kind=None, **settings):
        code, it = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = getattr(schema.BuiltinOperator, name)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        if options:
            it.builtinOptionsType = getattr(schema.BuiltinOptions, options)
            it.builtinOptions = getattr(schema, f"{options}T")()
            assert set(settings) <= set(vars(it.builtinOptions))
            vars(it.builtinOptions).update(settings)
        self.last = self.tensor(shape, *(coding or self.coding(inputs[0])), kind)
        it.opcodeIndex, it.inputs, it.outputs = len(self.codes), inputs, [self.last]
        self.codes.append(code)
        self.operators.append(it)
        return self.last

    def _coding(self, scale, activation):
        rectified = activation in (RELU, RELU6) and self.random.random() < 0.8
        return max(scale, 1e-4), -128 if rectified else int(self.random.integers(-60, 60))

    def _weighted(self, x, shape, axis, activation, gain, each=True, dead=0.0):
        """Its outputs fill their range, times `gain`. Some channels are `dead`."""
        channels, terms = shape[axis], math.prod(shape) // shape[axis]
        along = [-1 if i == axis else 1 for i in range(len(shape))]
        if self.kind == "float32":
            weights = self.random.normal(0, (2 / terms) ** 0.5, shape)
            bias = self.tensor([channels], data=self.random.normal(0, 0.1, channels))
            return [x, self.tensor(shape, data=weights), bias], None
        codes = self.random.normal(0, 50, shape).clip(-127 - (self.random.random() < 0.2), 127)
        scales = self.random.uniform(0.5, 1.5, channels if each else 1) * 0.02 / terms**0.5
        bias, given = self.random.normal(0, 1000 * terms**0.5, channels), self.coding(x)[0]
        if dead:
            gone = self.random.random(channels) < dead
            scales[gone], bias[gone] = 9e-12, self.random.choice([-(2**30), 2**30, 0], gone.sum())
            codes *= (self.random.random(channels) > dead / 2).reshape(along)
        weights = self.tensor(shape, scales, data=codes.round(), axis=axis)
        bias = self.tensor([channels], scales * given, kind="int32", data=bias)
        return [x, weights, bias], self._coding(given * 1.1 / gain, activation)

    def _slid(self, x, size, stride, dilation, padding):
        each = zip(self.shape(x)[1:3], size, stride, dilation, strict=True)
        return [-(-(n - (padding == VALID) * (k - 1) * d) // s) for n, k, s, d in each]

    def conv(
        self,
        channels,
        size,
        stride=(1, 1),
        dilation=(1, 1),
        padding=SAME,
        activation=RELU,
        x=None,
        depthwise=False,
        gain=1,
        dead=0.0,
        groups=1,
    ):
        x = self.last if x is None else x
        depth = self.shape(x)[3]
        shape, axis = (
            ([1, *size, channels], 3) if depthwise else ([channels, *size, depth // groups], 0)
        )
        inputs, coding = self._weighted(x, shape, axis, activation, gain, dead=dead)
        name, options = (
            ("DEPTHWISE_CONV_2D", "DepthwiseConv2DOptions")
            if depthwise
            else ("CONV_2D", "Conv2DOptions")
        )
        settings = {"strideH": stride[0], "strideW": stride[1], "padding": padding}
        settings |= {"dilationHFactor": dilation[0], "dilationWFactor": dilation[1]}
        settings |= {"depthMultiplier": channels // depth} if depthwise else {}
        output = [1, *self._slid(x, size, stride, dilation, padding), channels]
        return self.operator(
            name, inputs, output, coding, options, fusedActivationFunction=activation, **settings
        )

    def dense(self, neurons, activation=NONE, each=False, gain=1, whole=True):
        depth = math.prod(self.shape()) if whole else self.shape()[-1]
        inputs, coding = self._weighted(self.last, [neurons, depth], 0, activation, gain, each)
        shape, settings = (
            [1, neurons] if whole else [*self.shape()[:-1], neurons],
            {"keepNumDims": not whole},
        )
        return self.operator(
            "FULLY_CONNECTED",
            inputs,
            shape,
            coding,
            "FullyConnectedOptions",
            fusedActivationFunction=activation,
            **settings,
        )

    def pool(self, name, size, stride=None, padding=VALID, activation=NONE):
        stride = stride or size
        shape = [1, *self._slid(self.last, size, stride, (1, 1), padding), self.shape()[3]]
        settings = {
            "filterHeight": size[0],
            "filterWidth": size[1],
            "strideH": stride[0],
            "strideW": stride[1],
        }
        return self.operator(
            f"{name}_POOL_2D",
            [self.last],
            shape,
            None,
            "Pool2DOptions",
            padding=padding,
            fusedActivationFunction=activation,
            **settings,
        )

    def reduce(self, name, axes, keep=True):
        shape = [1 if i in axes else n for i, n in enumerate(self.shape()) if keep or i not in axes]
        coding = self._coding(self.coding()[0] * 0.7, NONE) if name == "MEAN" else None
        return self.operator(
            name, [self.last, self.integers(axes)], shape, coding, "ReducerOptions", keepDims=keep
        )

    def pad(self, widths):
        shape = self.shape() + np.sum(widths, axis=1)
        return self.operator("PAD", [self.last, self.integers(widths)], shape)

    def combine(self, name, other=None, activation=NONE):
        """With another tensor, or a constant for each channel."""
        x, scale = self.last, self.coding()[0]
        if other is None:
            values = self.random.integers(-128, 128, self.shape()[-1]) / (
                1 if self.kind == "int8" else 100
            )
            other = self.tensor(
                values.shape, 0.008 if name == "MUL" else scale / 2, 30, data=values
            )
        coding, options = self._coding(scale * 1.3, activation), f"{name.title()}Options"
        return self.operator(
            name, [x, other], self.shape(x), coding, options, fusedActivationFunction=activation
        )

    def activate(self, name):
        fixed = {"LOGISTIC": (1 / 256, -128), "TANH": (1 / 128, 0)}
        coding = fixed.get(name) or self._coding(self.coding()[0] * 0.8, NONE)
        options = {"options": "LeakyReluOptions", "alpha": 0.2} if name == "LEAKY_RELU" else {}
        return self.operator(name, [self.last], self.shape(), coding, **options)

    def reshape(self, *shape):
        return self.operator("RESHAPE", [self.last, self.integers([1, *shape])], [1, *shape])

    def transpose(self, *axes):
        return self.operator(
            "TRANSPOSE", [self.last, self.integers(axes)], np.take(self.shape(), axes)
        )

    def softmax(self):
        return self.operator(
            "SOFTMAX", [self.last], self.shape(), (1 / 256, -128), "SoftmaxOptions", beta=1.0
        )

    def save(self, path):
        graph, model, builder = schema.SubGraphT(), schema.ModelT(), flatbuffers.Builder()
        graph.tensors, graph.operators, graph.inputs, graph.outputs = (
            self.tensors,
            self.operators,
            [0],
            [self.last],
        )
        model.version, model.operatorCodes, model.subgraphs, model.buffers = (
            3,
            self.codes,
            [graph],
            self.buffers,
        )
        builder.Finish(model.Pack(builder), b"TFL3")
        path.write_bytes(builder.Output())
        return path


def random_net(seed, kind="int8", layers=6):
    """The first from this seed on whose outputs have not died away, or stuck at their limits."""
    return next(filter(_is_lively, (_any_net(it, kind, layers) for it in count(1000 * seed))))


def _is_lively(net):
    rows = net.random.integers(-128, 128, (16, math.prod(net.shape(0))))
    with TemporaryDirectory() as scratch:
        file = net.save(Path(scratch, "net.tflite"))
        outputs = litert(file, rows / (1 if net.kind == "int8" else 64))
    return np.mean([len(set(it)) > 3 for it in outputs.T]) > 0.4


def _any_net(seed, kind, layers):
    """With odd shapes, strides and paddings, and every operator that can be imported."""
    random = np.random.default_rng(seed)

    def pick(*options):
        return options[random.integers(len(options))]

    def window():
        size = [min(pick(1, 2, 3, 3, 5), n) for n in net.shape()[1:3]]
        return size, [pick(1, 1, 2, 3), pick(1, 1, 2)]

    def convolve(depthwise=False):
        (size, stride), depth = window(), net.shape()[3]
        dilation = [
            pick(1, 1, 1, 2) if 2 * k - 1 <= n else 1
            for k, n in zip(size, net.shape()[1:], strict=False)
        ]
        channels = depth * pick(1, 1, 2) if depthwise else pick(1, 2, 3, 4, 7, 8, 12, 19)
        more = {"gain": pick(1, 1, 1, 1, 300), "dead": pick(0, 0, 0.4), "depthwise": depthwise}
        net.conv(channels, size, stride, dilation, pick(SAME, VALID), activation(), **more)

    def activation():
        return pick(RELU, RELU, RELU, NONE, NONE, RELU6, UNIT)

    def residual():
        x, depth = net.last, net.shape()[3]
        net.conv(
            depth,
            window()[0],
            activation=activation(),
            depthwise=pick(False, True),
            dead=pick(0, 0.5),
        )
        net.combine("ADD", x, activation())

    def pooled():
        convolve()
        net.pool("MAX", window()[0], activation=pick(NONE, RELU))

    def padded():
        net.pad([[0, 0], *random.integers(0, 3, (2, 2)).tolist(), [0, 0]])
        pick(convolve, convolve, lambda: None)()

    net = Net([pick(1, 1, 6, 9), pick(7, 12, 17), pick(1, 2, 3, 4, 5, 8)], seed, kind)
    makers = (
        *[convolve] * 3, *[lambda: convolve(depthwise=True)] * 2, residual, pooled, padded,
        lambda: net.pool(pick("MAX", "AVERAGE"), *window(), pick(SAME, VALID), pick(NONE, RELU)),
        lambda: net.combine(pick("ADD", "MUL"), activation=activation()),
        lambda: net.activate(pick("RELU", "RELU6", "LOGISTIC", "TANH", "LEAKY_RELU")),
        lambda: net.dense(pick(3, 4), activation(), whole=False),
        lambda: net.transpose(*pick((0, 1, 3, 2), (0, 3, 1, 2))) and convolve(),
    )  # fmt: skip
    convolve()
    for _ in range(layers - 1):
        pick(*makers)()
    if pick(False, True):
        net.reduce(pick("MEAN", "MEAN", "REDUCE_MAX"), pick([1, 2], [2], [1]), pick(True, False))
    for _ in range(pick(0, 1, 2)):
        net.dense(pick(1, 2, 5, 9, 17), activation(), pick(False, True), pick(1, 1, 200))
    return net
