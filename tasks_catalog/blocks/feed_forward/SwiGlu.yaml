format: 2
nodes:
  - gate = MatMul(x, w_gate)
  - sigmoid = Sigmoid(gate)
  - active = Mul(gate, sigmoid)
  - up = MatMul(x, w_up)
  - gated = Mul(active, up)
  - y = MatMul(gated, w_down)
sizes: {batch: 1}
inputs:
  x: {shape: [batch, tokens, width], range: [-2, 2]}
  w_gate: {shape: [width, hidden], weights: true}
  w_up: {shape: [width, hidden], weights: true}
  w_down: {shape: [hidden, width], weights: true}
tasks:
  - id: ffn_swiglu_smollm2_prefill
    about: SmolLM2-135M's feed-forward layer on a prompt of 64 tokens.
    sizes: {tokens: 64, width: 576, hidden: 1536}
    other_shapes:
      - {batch: 2, tokens: 7, width: 19, hidden: 45}
      - {tokens: 1, width: 33, hidden: 70}
