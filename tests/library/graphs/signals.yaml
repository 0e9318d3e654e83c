# Convolutions on one axis: long filters in pieces, dilations, and transposed ones.
format: 2
nodes:
  - active = LeakyRelu(x, alpha=0.1)
  - long = Conv(active, w11, b, dilations=[3], pads=[15, 15])
  - causal = Conv(x, w5, b, pads=[4, 0])
  - strided = Conv(x, w3, b, strides=[2], pads=[1, 1])
  - each = Conv(x, w_each, group=channels, dilations=[2], pads=[16, 0])
  - longer = ConvTranspose(x, w8, b, strides=[4], pads=[2, 2])
  - cropped = ConvTranspose(x, w8, strides=[4], pads=[9, 1], output_padding=[3])
outputs: [long, causal, strided, each, longer, cropped]
inputs:
  x: {shape: [batch, channels, length], range: [-2, 2]}
  w3: {shape: [filters, channels, 3], weights: true}
  w5: {shape: [filters, channels, 5], weights: true}
  w11: {shape: [filters, channels, 11], weights: true}
  w8: {shape: [channels, filters, 8], range: [-0.2, 0.2], constant: true}
  w_each: {shape: [channels, 1, 9], weights: true}
  b: {shape: [filters], constant: true}
tasks:
  - id: signals
    sizes: {batch: 1, channels: 35, filters: 30, length: 131}
    other_shapes:
      - {batch: 2, channels: 3, filters: 5, length: 7}
