format: 2
nodes:
  - sum = Conv(x, w, b)
  - active = HardSwish(sum)
  - y = GlobalAveragePool(active)
sizes: {batch: 1}
inputs:
  x: {shape: [batch, channels, height, width], range: [-2, 2]}
  w: {shape: [filters, channels, 1, 1], weights: true}
  b: {shape: [filters], range: [-0.5, 0.5], constant: true}
tasks:
  - id: conv_hardswish_mobilenetv3_head
    about: MobileNetV3-Large's last convolution, and the pooling before its classifier.
    sizes: {channels: 160, filters: 960, height: 7, width: 7}
    other_shapes:
      - {batch: 2, channels: 13, filters: 37, height: 3, width: 5}
      - {channels: 6, filters: 9, height: 1, width: 1}
