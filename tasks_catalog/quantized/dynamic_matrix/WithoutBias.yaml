format: 2
nodes:
  - levels, x_scale, x_zero = DynamicQuantizeLinear(x)
  - scales = Mul(x_scale, w_scale)
  - sums = MatMulInteger(levels, w, x_zero, w_zero)
  - real_sums = Cast(sums, to="float32")
  - y = Mul(real_sums, scales)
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
tasks:
  - id: dynamic_feed_forward
    about: The first feed-forward product of T5-small's encoder on 64 tokens, dynamically quantized.
    sizes: {rows: 64, depth: 512, columns: 2048}
    other_shapes:
      - {batch: 3, rows: 5, depth: 23, columns: 67, inputs: {x: {range: [-0.02, 0.03]}}}
      - {rows: 2, columns: 33, inputs: {x: {range: [-30, 20]}}}
  - id: dynamic_beam_step
    about: An attention projection of T5-small's decoder on one token of four beams, dynamically quantized.
    sizes: {batch: 4, rows: 1, depth: 512, columns: 512}
    other_shapes:
      - {batch: 5, depth: 35, columns: 11, inputs: {x: {range: [-20, 30]}}}
      - {batch: 1, columns: 37}
