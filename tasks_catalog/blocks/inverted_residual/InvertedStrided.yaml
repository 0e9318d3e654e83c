format: 2
nodes:
  - wide = Conv(x, w1, b1)
  - wide_active = Clip(wide, 0.0, 6.0)
  - spatial = Conv(wide_active, w2, b2, group=hidden, pads=[pad, pad, pad, pad], strides=[2, 2])
  - active = Clip(spatial, 0.0, 6.0)
  - y = Conv(active, w3, b3)
sizes: {batch: 1, window: 3, pad: 1}
inputs:
  x: {shape: [batch, channels, height, width], range: [-2, 2]}
  w1: {shape: [hidden, channels, 1, 1], weights: true, range: [-2.5, 2.5]}
  b1: {shape: [hidden], range: [-0.5, 0.5], constant: true}
  w2: {shape: [hidden, 1, window, window], weights: true, range: [-2.5, 2.5]}
  b2: {shape: [hidden], range: [-0.5, 0.5], constant: true}
  w3: {shape: [filters, hidden, 1, 1], weights: true}
  b3: {shape: [filters], range: [-0.5, 0.5], constant: true}
tasks:
  - id: inverted_mobilenetv2_strided
    about: The block that halves MobileNetV2's map to 56 x 56. It has no shortcut.
    sizes: {channels: 16, hidden: 96, filters: 24, height: 112, width: 112}
    other_shapes:
      - {batch: 2, channels: 5, hidden: 21, filters: 7, height: 9, width: 12}
      - {channels: 11, hidden: 34, filters: 13, height: 2, width: 7}
