format: 2
nodes:
  - spatial = Conv(x, w1, b1, group=channels, pads=[3, 3, 3, 3])
  - pixels = Transpose(spatial, perm=[0, 2, 3, 1])
  - normal = LayerNormalization(pixels, gamma, beta, axis=-1, epsilon=1e-6)
  - wide_product = MatMul(normal, w2)
  - wide = Add(wide_product, b2)
  - active = Gelu(wide)
  - narrow_product = MatMul(active, w3)
  - narrow = Add(narrow_product, b3)
  - planes = Transpose(narrow, perm=[0, 3, 1, 2])
  - scaled = Mul(layer_scale, planes)
  - y = Add(scaled, x)
sizes: {batch: 1}
inputs:
  x: {shape: [batch, channels, height, width], range: [-2, 2]}
  w1: {shape: [channels, 1, 7, 7], weights: true}
  b1: {shape: [channels], range: [-0.5, 0.5], constant: true}
  gamma: {shape: [channels], range: [0.5, 1.5], constant: true}
  beta: {shape: [channels], range: [-0.5, 0.5], constant: true}
  w2: {shape: [channels, hidden], weights: true}
  b2: {shape: [hidden], range: [-0.5, 0.5], constant: true}
  w3: {shape: [hidden, channels], weights: true}
  b3: {shape: [channels], range: [-0.5, 0.5], constant: true}
  layer_scale: {shape: [channels, 1, 1], range: [0.2, 1], constant: true}
tasks:
  - id: inverted_convnext_tiny
    about: A block of ConvNeXt-T's third stage, which goes from planes to pixels and back.
    sizes: {channels: 384, hidden: 1536, height: 14, width: 14}
    other_shapes:
      - {batch: 2, channels: 13, hidden: 21, height: 9, width: 7}
      - {channels: 19, hidden: 34, height: 2, width: 5}
