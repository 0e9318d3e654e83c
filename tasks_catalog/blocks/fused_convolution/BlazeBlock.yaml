format: 2
nodes:
  - spatial = Conv(x, w1, b1, group=channels, pads=[1, 1, 1, 1])
  - mixed = Conv(spatial, w2, b2)
  - sum = Add(x, mixed)
  - y = Relu(sum)
sizes: {batch: 1}
inputs:
  x: {shape: [batch, channels, height, width], range: [0, 3]}
  w1: {shape: [channels, 1, 3, 3], weights: true}
  b1: {shape: [channels], range: [-0.5, 0.5], constant: true}
  w2: {shape: [channels, channels, 1, 1], weights: true}
  b2: {shape: [channels], range: [-0.5, 0.5], constant: true}
tasks:
  - id: residual_blazeface
    about: The first block of MediaPipe's BlazeFace, for an image of 128 x 128.
    sizes: {channels: 24, height: 64, width: 64}
    other_shapes:
      - {batch: 2, channels: 7, height: 9, width: 11}
      - {channels: 19, height: 5, width: 2}
