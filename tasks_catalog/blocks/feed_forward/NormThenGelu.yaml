format: 2
nodes:
  - normal = LayerNormalization(x, gamma, beta, axis=-1, epsilon=1e-6)
  - wide_product = MatMul(normal, w1)
  - wide = Add(wide_product, b1)
  - active = Gelu(wide)
  - narrow_product = MatMul(active, w2)
  - narrow = Add(narrow_product, b2)
  - y = Add(x, narrow)
sizes: {batch: 1}
inputs:
  x: {shape: [batch, tokens, width], range: [-2, 2]}
  gamma: {shape: [width], range: [0.5, 1.5], constant: true}
  beta: {shape: [width], range: [-0.5, 0.5], constant: true}
  w1: {shape: [width, hidden], weights: true}
  b1: {shape: [hidden], range: [-0.5, 0.5], constant: true}
  w2: {shape: [hidden, width], weights: true}
  b2: {shape: [width], range: [-0.5, 0.5], constant: true}
tasks:
  - id: ffn_gelu_deit_tiny
    about: DeiT-Tiny's feed-forward layer, with its norm and residual.
    sizes: {tokens: 197, width: 192, hidden: 768}
    other_shapes:
      - {batch: 2, tokens: 7, width: 19, hidden: 45}
      - {tokens: 1, width: 33, hidden: 70}
