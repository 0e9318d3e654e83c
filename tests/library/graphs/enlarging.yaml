# Ways to enlarge an image, each of which writes into a Concat.
format: 2
nodes:
  - repeated = Resize(x, omitted, [1.0, 1.0, 2.0, 3.0], mode="nearest")
  - joined = Concat(skip, repeated, axis=1)
  - sum = Conv(joined, w, b)
  - mixed = Relu(sum)
  - linear = Resize(x, omitted, [1.0, 1.0, 2.0, 3.0], mode="linear", coordinate_transformation_mode="align_corners")
  - cubic = Resize(x, omitted, [1.0, 1.0, 2.0, 3.0], mode="cubic")
  - transposed = ConvTranspose(x, w_transposed, b, strides=[2, 3], pads=[1, 0, 1, 0])
  - active = Tanh(transposed)
  - all = Concat(mixed, linear, cubic, active, axis=1)
  - y = MaxPool(all, kernel_shape=[4, 5], pads=[1, 2, 2, 2])
  - uneven = Resize(x, omitted, [1.0, 1.0, 1.0, 1.5], mode="nearest")
  - z = AveragePool(uneven, kernel_shape=[2, 3], strides=[2, 2], pads=[0, 1, 0, 1], ceil_mode=1, count_include_pad=1)
outputs: [y, z]
inputs:
  x: {shape: [batch, channels, height, width], range: [-2, 2]}
  skip: {shape: [batch, 5, 2 * height, 3 * width], range: [-2, 2]}
  w: {shape: [filters, 5 + channels, 1, 1], weights: true}
  w_transposed: {shape: [channels, filters, 4, 3], range: [-0.2, 0.2], constant: true}
  b: {shape: [filters], constant: true}
tasks:
  - id: enlarging
    sizes: {batch: 2, channels: 19, filters: 7, height: 5, width: 4}
    other_shapes:
      - {batch: 1, channels: 3, filters: 21, height: 2, width: 2}
