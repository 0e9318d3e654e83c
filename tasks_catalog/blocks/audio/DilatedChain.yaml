format: 2
nodes:
  - x_active = LeakyRelu(x, alpha=0.1)
  - first = Conv(x_active, w1, b1, dilations=[near], pads=[reach * near, reach * near])
  - sum = Add(first, x)
  - active = LeakyRelu(sum, alpha=0.1)
  - second = Conv(active, w2, b2, dilations=[far], pads=[reach * far, reach * far])
  - y = Add(second, sum)
sizes: {batch: 1}
inputs:
  x: {shape: [batch, channels, samples], range: [-2, 2]}
  w1: {shape: [channels, channels, 2 * reach + 1], weights: true}
  b1: {shape: [channels], range: [-0.5, 0.5], constant: true}
  w2: {shape: [channels, channels, 2 * reach + 1], weights: true}
  b2: {shape: [channels], range: [-0.5, 0.5], constant: true}
tasks:
  - id: dilated_piper_medium
    about: Two dilated residuals of a medium Piper voice's second stage, with a window of 5, on a second of speech.
    sizes: {channels: 64, samples: 5504, reach: 2, near: 2, far: 6}
    other_shapes:
      - {batch: 2, channels: 7, samples: 45}
      - {channels: 18, samples: 11, reach: 1, near: 1, far: 2}
