# Winograd's tiles on two axes, with a stride, with a dilation and with an infinity, and the windows that it leaves.
format: 2
nodes:
  - a = Conv(x, w3, b, pads=[1, 1, 1, 1])
  - strided = Conv(x, w3, b, strides=[2, 2], pads=[0, 1, 1, 0])
  - dilated = Conv(x, w3, dilations=[2, 3], pads=[2, 3, 2, 3])
  - residual = Add(a, dilated)
  - larger = Conv(x, w5, b, pads=[2, 2, 2, 2])
  - patches = Conv(x, w4, b, strides=[4, 4], pads=[3, 0, 0, 3])
  - tall = Conv(x, w71, pads=[3, 0, 3, 0])
  - left, right = Split(x, [half, half], axis=1)
  - active = Sigmoid(right)
  - of_a_view = Conv(active, w_half, b, pads=[1, 1, 1, 1])
  - grouped = Conv(x, w_half, b, group=2, pads=[1, 1, 1, 1])
outputs: [residual, strided, larger, patches, tall, of_a_view, grouped, left]
inputs:
  x: {shape: [batch, 2 * half, height, width], range: [-1, 2], edges: [{range: [-1, 2], values: [inf]}]}
  w3: {shape: [filters, 2 * half, 3, 3], weights: true}
  w4: {shape: [filters, 2 * half, 4, 4], weights: true}
  w5: {shape: [filters, 2 * half, 5, 5], weights: true}
  w71: {shape: [filters, 2 * half, 7, 1], weights: true}
  w_half: {shape: [filters, half, 3, 3], weights: true}
  b: {shape: [filters], constant: true}
tasks:
  - id: dense_windows
    sizes: {batch: 1, half: 17, filters: 38, height: 11, width: 13}
    other_shapes:
      - {batch: 2, half: 9, filters: 14, height: 3, width: 29}
