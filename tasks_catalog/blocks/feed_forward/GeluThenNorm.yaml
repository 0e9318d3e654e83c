format: 2
nodes:
  - wide_product = MatMul(x, w1)
  - wide = Add(b1, wide_product)
  - active_scaled = Div(wide, sqrt(2))
  - active_erf = Erf(active_scaled)
  - active_gate = Add(active_erf, 1.0)
  - active_twice = Mul(wide, active_gate)
  - active = Mul(active_twice, 0.5)
  - narrow_product = MatMul(active, w2)
  - narrow = Add(b2, narrow_product)
  - sum = Add(narrow, x)
  - y = LayerNormalization(sum, gamma, beta, axis=-1, epsilon=1e-12)
sizes: {batch: 1}
inputs:
  x: {shape: [batch, tokens, width], range: [-2, 2]}
  w1: {shape: [width, hidden], weights: true}
  b1: {shape: [hidden], range: [-0.5, 0.5], constant: true}
  w2: {shape: [hidden, width], weights: true}
  b2: {shape: [width], range: [-0.5, 0.5], constant: true}
  gamma: {shape: [width], range: [0.5, 1.5], constant: true}
  beta: {shape: [width], range: [-0.5, 0.5], constant: true}
tasks:
  - id: ffn_gelu_minilm
    about: The feed-forward layer of all-MiniLM-L6-v2 on 128 tokens, with its residual and norm. GELU is five nodes, as
      before opset 20.
    sizes: {tokens: 128, width: 384, hidden: 1536}
    other_shapes:
      - {batch: 2, tokens: 7, width: 19, hidden: 45}
      - {tokens: 1, width: 33, hidden: 70}
