format: 2
nodes:
  - sum = Add(residual, x)
  - y = LayerNormalization(sum, gamma, beta, axis=-1, epsilon=1e-5)
outputs: [y, sum]
sizes: {batch: 1}
inputs:
  x: {shape: [batch, tokens, width], range: [-2, 2]}
  residual: {shape: [batch, tokens, width], range: [-2, 2]}
  gamma: {shape: [width], range: [0.5, 1.5], constant: true}
  beta: {shape: [width], range: [-0.5, 0.5], constant: true}
tasks:
  - id: add_layernorm_whisper_tiny
    about: A residual of Whisper-tiny's encoder, and the norm that follows it. The next residual needs the sum too.
    sizes: {tokens: 1500, width: 384}
    other_shapes:
      - {batch: 2, tokens: 7, width: 19}
      - {tokens: 1, width: 131}
