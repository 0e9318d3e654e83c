"""Random graphs of images and views of them, which reach the graph kernel's choices of layout and place."""

import math
import random
import re


class RandomGraph:
    def __init__(self, seed, length=40):
        self._random = random.Random(seed)
        self.nodes, self.inputs, self._shapes = [], {}, {}
        shape = [self._random.randint(low, high) for low, high in ((1, 2), (3, 20), (2, 8), (2, 8))]
        self._shapes[self._input(shape)] = shape
        moves = [getattr(self, name) for name in dir(self) if name.startswith("_add_")]
        while len(self.nodes) < length:
            x = self._random.choice(list(self._shapes)[-5:])
            self._random.choice(moves)(x, list(self._shapes[x]))
        made = [name for name in self._shapes if name not in self.inputs]
        read = set(re.findall(r"\w+", " ".join(node.partition("=")[2] for node in self.nodes)))
        self.outputs = list(
            dict.fromkeys([*(name for name in made if name not in read), *self._random.sample(made, 2)])
        )

    def _input(self, shape, **fields):
        name = f"t{len(self.inputs)}"
        self.inputs[name] = {"shape": shape, **fields}
        return name

    def _node(self, text, *shapes):
        names = [f"v{len(self._shapes) + number}" for number in range(len(shapes))]
        self.nodes.append(f"{', '.join(names)} = {text}")
        self._shapes |= dict(zip(names, shapes, strict=True))
        return names

    def _like(self, shape, but=None):
        """A tensor of the same shape, apart from one axis."""
        return self._random.choice(
            [
                name
                for name, other in self._shapes.items()
                if all(a == b or axis == but for axis, (a, b) in enumerate(zip(shape, other, strict=True)))
            ]
        )

    def _add_convolution(self, x, shape):
        side, depthwise = self._random.choice([1, 1, 3]), self._random.random() < 0.3
        channels = shape[1] if depthwise or self._random.random() < 0.5 else self._random.randint(1, 20)
        weights = self._input([channels, 1 if depthwise else shape[1], side, side], weights=True)
        settings = f"group={channels if depthwise else 1}, pads={[side // 2] * 4}"
        self._node(f"Conv({x}, {weights}, {settings})", [shape[0], channels, *shape[2:]])

    def _add_product(self, x, shape):
        columns = self._random.choice([shape[3], self._random.randint(1, 12)])
        self._node(f"MatMul({x}, {self._input([shape[3], columns], weights=True)})", [*shape[:3], columns])

    def _add_function(self, x, shape):
        pooling = "kernel_shape=[3, 3], pads=[1, 1, 1, 1]"
        forms = [
            "Tanh({})",
            "LeakyRelu({})",
            "Neg({})",
            "Softmax({}, axis=1)",
            "MaxPool({}, {})",
            "AveragePool({}, {})",
        ]
        self._node(self._random.choice(forms).format(x, pooling), shape)

    def _add_arithmetic(self, x, shape):
        spread = [self._random.choice([1, size]) for size in shape][self._random.randrange(4) :]
        other = (
            self._like(shape)
            if self._random.random() < 0.6
            else self._input(spread, constant=self._random.random() < 0.7)
        )
        operands = self._random.sample([x, other], 2)
        self._node(f"{self._random.choice(['Add', 'Add', 'Mul', 'Sub'])}({', '.join(operands)})", shape)

    def _add_transpose(self, x, shape):
        order = self._random.choice([[0, 2, 3, 1], [0, 3, 1, 2], self._random.sample(range(4), 4)])
        self._node(f"Transpose({x}, perm={order})", [shape[axis] for axis in order])

    def _add_reshape(self, x, shape):
        source = self._random.randrange(3)
        source, target = self._random.sample([source, source + 1], 2)
        factor = self._random.choice([each for each in range(1, shape[source] + 1) if shape[source] % each == 0])
        shape[source] //= factor
        shape[target] *= factor
        self._node(f"Reshape({x}, {shape})", shape)

    def _add_slice(self, x, shape):
        axis, step = self._random.randrange(4), self._random.choice([1, 1, 2, -1])
        start, end = (self._random.randrange(shape[axis]), 99_999) if step > 0 else (-1, -99_999)
        shape[axis] = len(range(shape[axis])[start:end:step])
        self._node(f"Slice({x}, [{start}], [{end}], [{axis}], [{step}])", shape)

    def _add_expand(self, x, shape):
        shape = [size if size > 1 else self._random.randint(1, 3) for size in shape]
        self._node(f"Expand({x}, {shape})", shape)

    def _add_concat(self, x, shape):
        axis = self._random.choice([1, 1, self._random.randrange(4)])
        if math.prod(shape) > 3000:
            return
        pieces = [x]
        if shape[axis] > 1 and self._random.random() < 0.5:
            sizes = [cut := self._random.randrange(1, shape[axis]), shape[axis] - cut]
            halves = ([*shape[:axis], size, *shape[axis + 1 :]] for size in sizes)
            pieces = self._node(f"Split({x}, {sizes}, axis={axis})", *halves)
        pieces.insert(self._random.randint(0, len(pieces)), self._like(shape, but=axis))
        shape[axis] = sum(self._shapes[piece][axis] for piece in pieces)
        self._node(f"Concat({', '.join(pieces)}, axis={axis})", shape)
