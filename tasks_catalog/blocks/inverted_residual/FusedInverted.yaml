format: 2
nodes:
  - wide_sum = Conv(x, w1, b1, pads=[1, 1, 1, 1])
  - wide_gate = Sigmoid(wide_sum)
  - wide = Mul(wide_gate, wide_sum)
  - narrow = Conv(wide, w2, b2)
  - y = Add(narrow, x)
sizes: {batch: 1}
inputs:
  x: {shape: [batch, channels, height, width], range: [-2, 2]}
  w1: {shape: [hidden, channels, 3, 3], weights: true}
  b1: {shape: [hidden], range: [-0.5, 0.5], constant: true}
  w2: {shape: [channels, hidden, 1, 1], weights: true}
  b2: {shape: [channels], range: [-0.5, 0.5], constant: true}
tasks:
  - id: inverted_fused_efficientnetv2_b0
    about: A fused block of EfficientNetV2-B0, in which one 3 x 3 convolution replaces the expansion and the depthwise
      layer.
    sizes: {channels: 48, hidden: 192, height: 28, width: 28}
    other_shapes:
      - {batch: 2, channels: 5, hidden: 21, height: 9, width: 7}
      - {channels: 11, hidden: 34, height: 2, width: 13}
