format: 2
nodes:
  - spatial = Conv(x, w1, b1, group=channels, pads=[1, 1, 1, 1])
  - active = Clip(spatial, 0.0, 6.0)
  - mixed = Conv(active, w2, b2)
  - y = Clip(mixed, 0.0, 6.0)
sizes: {batch: 1}
inputs:
  x: {shape: [batch, channels, height, width], range: [0, 6]}
  w1: {shape: [channels, 1, 3, 3], weights: true}
  b1: {shape: [channels], range: [-0.5, 0.5], constant: true}
  w2: {shape: [filters, channels, 1, 1], weights: true}
  b2: {shape: [filters], range: [-0.5, 0.5], constant: true}
tasks:
  - id: separable_mobilenetv1
    about: A depthwise separable layer of MobileNetV1.
    sizes: {channels: 128, filters: 128, height: 56, width: 56}
    other_shapes:
      - {batch: 2, channels: 11, filters: 21, height: 7, width: 9}
      - {channels: 18, filters: 13, height: 1, width: 5}
