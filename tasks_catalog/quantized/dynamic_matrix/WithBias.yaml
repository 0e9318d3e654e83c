format: 2
nodes:
  - levels, x_scale, x_zero = DynamicQuantizeLinear(x)
  - scales = Mul(x_scale, w_scale)
  - sums = MatMulInteger(levels, w, x_zero, w_zero)
  - real_sums = Cast(sums, to="float32")
  - product = Mul(real_sums, scales)
  - y = Add(product, b)
sizes: {batch: 1}
inputs:
  x:
    shape: [batch, rows, depth]
    range: [-2, 2]
    edges:
      - {values: [0]}  # There is no range to divide by.
  w: {shape: [depth, columns], dtype: int8, weights: true}
  w_scale: {shape: [columns], range: [0.0005, 0.001], constant: true}
  w_zero: {shape: [columns], dtype: int8, values: [0], constant: true}
  b: {shape: [columns], range: [-0.5, 0.5], constant: true}
tasks:
  - id: dynamic_attention
    about: An attention projection of MiniLM on a query of 32 tokens, dynamically quantized.
    sizes: {rows: 32, depth: 384, columns: 384}
    other_shapes:
      - {batch: 2, rows: 7, depth: 45, columns: 19, inputs: {x: {range: [-30, 20]}}}
      - {rows: 1, columns: 50}
  - id: dynamic_after_gelu
    about: The second feed-forward product of MiniLM on 128 tokens, dynamically quantized.
    sizes: {rows: 128, depth: 1536, columns: 384}
    inputs:
      x: {range: [-0.17, 3], values: [0], share: 0.5}
    other_shapes:
      - {batch: 2, rows: 13, depth: 131, columns: 9, inputs: {x: {range: [-0.17, 40]}}}
      - {rows: 3, depth: 7}
  - id: dynamic_decoder_step
    about: The first feed-forward product of Whisper-tiny's decoder on one token, dynamically quantized.
    sizes: {rows: 1, depth: 384, columns: 1536}
    other_shapes:
      - {batch: 3, depth: 77, columns: 21, inputs: {x: {range: [-20, 30]}}}
      - {rows: 2, depth: 9, columns: 101}
