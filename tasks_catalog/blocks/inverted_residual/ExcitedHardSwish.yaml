format: 2
nodes:
  - wide = Conv(x, w1, b1)
  - wide_gate = HardSigmoid(wide, alpha=1.0 / 6)
  - wide_active = Mul(wide, wide_gate)
  - spatial = Conv(wide_active, w2, b2, group=hidden, pads=[pad, pad, pad, pad])
  - spatial_gate = HardSigmoid(spatial, alpha=1.0 / 6)
  - active = Mul(spatial, spatial_gate)
  - mean = GlobalAveragePool(active)
  - squeeze = Conv(mean, w_squeeze, b_squeeze)
  - squeeze_active = Relu(squeeze)
  - excite = Conv(squeeze_active, w_excite, b_excite)
  - gate = HardSigmoid(excite, alpha=1.0 / 6)
  - gated = Mul(gate, active)
  - narrow = Conv(gated, w3, b3)
  - y = Add(narrow, x)
sizes: {batch: 1, window: 3, pad: 1}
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
  - id: inverted_se_mobilenetv3_14
    about: A late block of MobileNetV3-Large, with squeeze-and-excitation. HardSwish is two nodes, as before opset 14.
    sizes: {channels: 112, hidden: 672, squeezed: 168, height: 14, width: 14}
    other_shapes:
      - {batch: 2, channels: 5, hidden: 21, height: 9, width: 7, squeezed: 6}
      - {channels: 11, hidden: 34, height: 2, width: 13, squeezed: 9}
