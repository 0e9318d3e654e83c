format: 2
nodes:
  - squares = Pow(x, 2.0)
  - mean = ReduceMean(squares, [-1])
  - padded = Add(mean, 1e-5)
  - root = Sqrt(padded)
  - inverse = Div(1.0, root)
  - unit = Mul(x, inverse)
  - normal = Mul(gamma, unit)
  - gate = MatMul(normal, w_gate)
  - sigmoid = Sigmoid(gate)
  - active = Mul(sigmoid, gate)
  - up = MatMul(normal, w_up)
  - gated = Mul(up, active)
  - down = MatMul(gated, w_down)
  - y = Add(x, down)
sizes: {batch: 1}
inputs:
  x: {shape: [batch, tokens, width], range: [-2, 2]}
  gamma: {shape: [width], range: [0.5, 1.5], constant: true}
  w_gate: {shape: [width, hidden], weights: true}
  w_up: {shape: [width, hidden], weights: true}
  w_down: {shape: [hidden, width], weights: true}
tasks:
  - id: ffn_swiglu_smollm2_step
    about: SmolLM2-135M's feed-forward layer for one token, with its RMSNorm and residual.
    sizes: {tokens: 1, width: 576, hidden: 1536}
    other_shapes:
      - {batch: 2, tokens: 3, width: 19, hidden: 45}
      - {width: 33, hidden: 70}
