format: 2
nodes:
  - wide_sum = Conv(x, w1, b1)
  - wide_gate = Sigmoid(wide_sum)
  - wide = Mul(wide_sum, wide_gate)
  - spatial_sum = Conv(wide, w2, b2, group=hidden, pads=[pad, pad, pad, pad])
  - spatial_gate = Sigmoid(spatial_sum)
  - spatial = Mul(spatial_sum, spatial_gate)
  - mean = ReduceMean(spatial, [2, 3])
  - squeeze_sum = Conv(mean, w_squeeze, b_squeeze)
  - squeeze_gate = Sigmoid(squeeze_sum)
  - squeeze = Mul(squeeze_sum, squeeze_gate)
  - excite = Conv(squeeze, w_excite, b_excite)
  - gate = Sigmoid(excite)
  - gated = Mul(spatial, gate)
  - narrow = Conv(gated, w3, b3)
  - y = Add(narrow, x)
sizes: {batch: 1, window: 5, pad: 2}
inputs:
  x: {shape: [batch, channels, height, width], range: [-2, 2]}
  w1: {shape: [hidden, channels, 1, 1], weights: true}
  b1: {shape: [hidden], range: [-0.5, 0.5], constant: true}
  w2: {shape: [hidden, 1, window, window], weights: true}
  b2: {shape: [hidden], range: [-0.5, 0.5], constant: true}
  w3: {shape: [channels, hidden, 1, 1], weights: true}
  b3: {shape: [channels], range: [-0.5, 0.5], constant: true}
  w_squeeze: {shape: [squeezed, hidden, 1, 1], weights: true}
  b_squeeze: {shape: [squeezed], range: [-0.5, 0.5], constant: true}
  w_excite: {shape: [hidden, squeezed, 1, 1], weights: true}
  b_excite: {shape: [hidden], range: [-0.5, 0.5], constant: true}
tasks:
  - id: inverted_se_efficientnet_b0
    about: A block of EfficientNet-B0's third stage, with SiLU and squeeze-and-excitation.
    sizes: {channels: 40, hidden: 240, squeezed: 10, height: 28, width: 28}
    other_shapes:
      - {batch: 2, channels: 5, hidden: 21, height: 9, width: 7, squeezed: 3}
      - {channels: 11, hidden: 34, height: 2, width: 13, squeezed: 5}
