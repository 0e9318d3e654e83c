format: 2
nodes:
  - sum = Conv(x, w, b, pads=[1, 1, 1, 1])
  - y = PRelu(sum, slope)
sizes: {batch: 1}
inputs:
  x: {shape: [batch, channels, height, width], range: [-0.5, 2]}
  w: {shape: [channels, channels, 3, 3], weights: true}
  b: {shape: [channels], range: [-0.5, 0.5], constant: true}
  slope: {shape: [channels, 1, 1], range: [0.05, 0.5], constant: true}
tasks:
  - id: conv_prelu_realesrgan_compact
    about: A layer of Real-ESRGAN's compact upscaler, on a tile of 64 x 64.
    sizes: {channels: 64, height: 64, width: 64}
    other_shapes:
      - {batch: 2, channels: 7, height: 9, width: 13}
      - {channels: 19, height: 1, width: 6}
