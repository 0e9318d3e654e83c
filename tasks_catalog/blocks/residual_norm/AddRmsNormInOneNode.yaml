format: 2
nodes:
  - sum = Add(x, residual)
  - y = RMSNormalization(sum, gamma, axis=-1, epsilon=1e-5)
outputs: [y, sum]
sizes: {batch: 1}
inputs:
  x: {shape: [batch, tokens, width], range: [-2, 2]}
  residual: {shape: [batch, tokens, width], range: [-2, 2]}
  gamma: {shape: [width], range: [0.5, 1.5], constant: true}
tasks:
  - id: add_rmsnorm_llama3
    about: A residual of Llama 3.2 1B on 64 tokens, and its RMSNorm as one node of opset 23.
    sizes: {tokens: 64, width: 2048}
    other_shapes:
      - {batch: 2, tokens: 7, width: 19}
      - {tokens: 1, width: 131}
