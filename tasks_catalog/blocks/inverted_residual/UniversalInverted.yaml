format: 2
nodes:
  - early = Conv(x, w0, b0, group=channels, pads=[1, 1, 1, 1])
  - wide = Conv(early, w1, b1)
  - wide_active = Relu(wide)
  - spatial = Conv(wide_active, w2, b2, group=hidden, pads=[pad, pad, pad, pad])
  - active = Relu(spatial)
  - narrow = Conv(active, w3, b3)
  - y = Add(narrow, x)
sizes: {batch: 1, window: 3, pad: 1}
inputs:
  x: {shape: [batch, channels, height, width], range: [-2, 2]}
  w0: {shape: [channels, 1, 3, 3], weights: true}
  b0: {shape: [channels], range: [-0.5, 0.5], constant: true}
  w1: {shape: [hidden, channels, 1, 1], weights: true}
  b1: {shape: [hidden], range: [-0.5, 0.5], constant: true}
  w2: {shape: [hidden, 1, window, window], weights: true}
  b2: {shape: [hidden], range: [-0.5, 0.5], constant: true}
  w3: {shape: [channels, hidden, 1, 1], weights: true}
  b3: {shape: [channels], range: [-0.5, 0.5], constant: true}
tasks:
  - id: inverted_mobilenetv4_extra_depthwise
    about: A block of MobileNetV4-Conv-M, with a second depthwise layer before the expansion.
    sizes: {channels: 160, hidden: 640, height: 16, width: 16}
    other_shapes:
      - {batch: 2, channels: 5, hidden: 21, height: 9, width: 7}
      - {channels: 11, hidden: 34, height: 2, width: 13}
