format: 2
nodes:
  - wide = Conv(x, w1, b1)
  - wide_active = Clip(wide, 0.0, 6.0)
  - spatial = Conv(wide_active, w2, b2, group=hidden, pads=[pad, pad, pad, pad])
  - active = Clip(spatial, 0.0, 6.0)
  - narrow = Conv(active, w3, b3)
  - y = Add(x, narrow)
sizes: {batch: 1, window: 3, pad: 1}
inputs:
  x: {shape: [batch, channels, height, width], range: [-2, 2]}
  w1: {shape: [hidden, channels, 1, 1], weights: true, range: [-2.5, 2.5]}
  b1: {shape: [hidden], range: [-0.5, 0.5], constant: true}
  w2: {shape: [hidden, 1, window, window], weights: true, range: [-2.5, 2.5]}
  b2: {shape: [hidden], range: [-0.5, 0.5], constant: true}
  w3: {shape: [channels, hidden, 1, 1], weights: true}
  b3: {shape: [channels], range: [-0.5, 0.5], constant: true}
tasks:
  - id: inverted_mobilenetv2_56
    about: An early block of MobileNetV2, with few channels on a large map.
    sizes: {channels: 24, hidden: 144, height: 56, width: 56}
    other_shapes:
      - {batch: 2, channels: 5, hidden: 21, height: 9, width: 7}
      - {channels: 11, hidden: 34, height: 2, width: 13}
  - id: inverted_mobilenetv2_14
    about: A late block of MobileNetV2, with many channels on a small map.
    sizes: {channels: 96, hidden: 576, height: 14, width: 14}
    other_shapes:
      - {batch: 3, channels: 17, hidden: 51, height: 3, width: 5}
      - {channels: 9, hidden: 70, height: 1, width: 1}
  - id: inverted_efficientnet_lite0_7
    about: A block of EfficientNet-Lite0's sixth stage, with a 5 x 5 window.
    sizes: {channels: 192, hidden: 1152, height: 7, width: 7, window: 5, pad: 2}
    other_shapes:
      - {batch: 2, channels: 5, hidden: 21, height: 9, width: 7}
      - {channels: 11, hidden: 34, height: 2, width: 13}
