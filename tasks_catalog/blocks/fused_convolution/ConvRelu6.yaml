format: 2
nodes:
  - sum = Conv(x, w, b, strides=[2, 2], pads=[1, 1, 1, 1])
  - y = Clip(sum, 0.0, 6.0)
sizes: {batch: 1}
inputs:
  x: {shape: [batch, channels, height, width], range: [-2.5, 2.5]}
  w: {shape: [filters, channels, 3, 3], weights: true, range: [-2.5, 2.5]}
  b: {shape: [filters], range: [-0.5, 0.5], constant: true}
tasks:
  - id: conv_relu6_mobilenetv2_stem
    about: MobileNetV2's first layer.
    sizes: {channels: 3, filters: 32, height: 224, width: 224}
    other_shapes:
      - {batch: 2, filters: 7, height: 17, width: 22}
      - {channels: 1, filters: 19, height: 5, width: 3}
