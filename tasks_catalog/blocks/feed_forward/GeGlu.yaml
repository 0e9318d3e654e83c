format: 2
nodes:
  - gate = MatMul(x, w_gate)
  - active = Gelu(gate, approximate="tanh")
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
  - id: ffn_geglu_gemma3_prefill
    about: The feed-forward layer of Gemma 3 270M on a prompt of 16 tokens, gated by GELU's tanh form.
    sizes: {tokens: 16, width: 640, hidden: 2048}
    other_shapes:
      - {batch: 2, tokens: 7, width: 19, hidden: 45}
      - {tokens: 1, width: 33, hidden: 70}
