format: 2
nodes:
  - normal = LayerNormalization(x, gamma, beta, axis=-1, epsilon=1e-5)
  - planes = Transpose(normal, perm=[0, 2, 1])
  - both = Conv(planes, w1, b1)
  - linear, gate = Split(both, axis=1, num_outputs=2)
  - sigmoid = Sigmoid(gate)
  - gated = Mul(linear, sigmoid)
  - spatial_sum = Conv(gated, w2, b2, group=width, pads=[reach, reach])
  - spatial_gate = Sigmoid(spatial_sum)
  - spatial = Mul(spatial_sum, spatial_gate)
  - mixed = Conv(spatial, w3, b3)
  - by_frame = Transpose(mixed, perm=[0, 2, 1])
  - y = Add(x, by_frame)
sizes: {batch: 1}
inputs:
  x: {shape: [batch, frames, width], range: [-2, 2]}
  gamma: {shape: [width], range: [0.5, 1.5], constant: true}
  beta: {shape: [width], range: [-0.5, 0.5], constant: true}
  w1: {shape: [2 * width, width, 1], weights: true}
  b1: {shape: [2 * width], range: [-0.5, 0.5], constant: true}
  w2: {shape: [width, 1, 2 * reach + 1], weights: true}
  b2: {shape: [width], range: [-0.5, 0.5], constant: true}
  w3: {shape: [width, width, 1], weights: true}
  b3: {shape: [width], range: [-0.5, 0.5], constant: true}
tasks:
  - id: convolution_conformer_small
    about: The convolution module of NeMo's small Conformer, with a window of 31, on ten seconds of speech.
    sizes: {frames: 250, width: 176, reach: 15}
    other_shapes:
      - {batch: 2, frames: 37, width: 13}
      - {frames: 5, width: 22, reach: 4}
