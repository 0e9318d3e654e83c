format: 2
nodes:
  - x_active = LeakyRelu(x, alpha=0.1)
  - first = Conv(x_active, w1, b1, dilations=[dilation], pads=[reach * dilation, reach * dilation])
  - active = LeakyRelu(first, alpha=0.1)
  - second = Conv(active, w2, b2, pads=[reach, reach])
  - y = Add(second, x)
sizes: {batch: 1}
inputs:
  x: {shape: [batch, channels, samples], range: [-2, 2]}
  w1: {shape: [channels, channels, 2 * reach + 1], weights: true}
  b1: {shape: [channels], range: [-0.5, 0.5], constant: true}
  w2: {shape: [channels, channels, 2 * reach + 1], weights: true}
  b2: {shape: [channels], range: [-0.5, 0.5], constant: true}
tasks:
  - id: dilated_hifigan_v2
    about: A dilated residual of the HiFi-GAN V2 vocoder's second stage, with a window of 7, on a second of speech.
    sizes: {channels: 32, samples: 5504, reach: 3, dilation: 3}
    other_shapes:
      - {batch: 2, channels: 7, samples: 45}
      - {channels: 18, samples: 11, reach: 5, dilation: 5}
