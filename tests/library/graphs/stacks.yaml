# Inverted residuals that are large enough to be made by bands of rows, with and without each pointwise layer.
format: 2
nodes:
  - wide_sum = Conv(x, w1, b1)
  - wide = Relu(wide_sum)
  - spatial = Conv(wide, w5, b1, group=hidden, strides=[2, 2], pads=[1, 1, 2, 2])
  - narrow = Conv(spatial, w2)
  - again = Conv(x, w1)
  - each_sum = Conv(again, w3, b1, group=hidden, pads=[1, 1, 1, 1])
  - each = HardSwish(each_sum)
  - means = GlobalAveragePool(each)
  - dilated = Conv(each, w3, group=hidden, dilations=[2, 2], pads=[2, 2, 2, 2])
  - mixed = Conv(dilated, w2)
  - residual = Add(mixed, x)
outputs: [narrow, means, residual]
inputs:
  x: {shape: [batch, 3, height, width], range: [-2, 2]}
  w1: {shape: [hidden, 3, 1, 1], weights: true}
  b1: {shape: [hidden], constant: true}
  w3: {shape: [hidden, 1, 3, 3], weights: true}
  w5: {shape: [hidden, 1, 5, 5], weights: true}
  w2: {shape: [3, hidden, 1, 1], weights: true}
tasks:
  - id: stacks
    sizes: {batch: 2, hidden: 75, height: 49, width: 29}
    other_shapes:
      - {batch: 1, hidden: 3, height: 4, width: 3}
