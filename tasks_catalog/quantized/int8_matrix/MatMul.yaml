format: 2
nodes:
  - real_x = DequantizeLinear(x, x_scale, x_zero)
  - real_w = DequantizeLinear(w, w_scale, w_zero, axis=1)
  - real_y = MatMul(real_x, real_w)
  - y = QuantizeLinear(real_y, y_scale, y_zero)
sizes: {batch: 1}
inputs:
  x:
    shape: [batch, rows, depth]
    dtype: int8
    range: [-128, 127]
    edges:
      - {values: [-128, 127]}  # Two such products overflow 16 bits.
  x_scale: {data: 0.031}
  x_zero: {dtype: int8, data: 6}
  w: {shape: [depth, columns], dtype: int8, weights: true}
  w_scale: {shape: [columns], range: [0.001, 0.003], constant: true}
  w_zero: {shape: [columns], dtype: int8, values: [0], constant: true}
  y_scale: {shape: [], calibrated: all}
  y_zero: {shape: [], dtype: int8}  # Calibrated with its scale.
tasks:
  - id: qmatmul_attention
    about: An attention projection of MiniLM on 128 tokens, in int8.
    sizes: {rows: 128, depth: 384, columns: 384}
    other_shapes:
      - {batch: 2, rows: 7, depth: 45, columns: 19}
      - {rows: 1, columns: 50}
  - id: qmatmul_feed_forward
    about: The first feed-forward product of DeiT-Tiny on its 197 tokens, in int8.
    sizes: {rows: 197, depth: 192, columns: 768}
    other_shapes:
      - {batch: 3, rows: 5, depth: 23, columns: 67}
      - {rows: 2, columns: 33}
  - id: qmatmul_after_relu
    about: The second feed-forward product of MobileBERT on 128 tokens, in int8.
    sizes: {rows: 128, depth: 512, columns: 128}
    inputs:
      x: {values: [-128], share: 0.5}
      x_zero: {data: -128}
    other_shapes:
      - {batch: 2, rows: 13, depth: 131, columns: 9}
      - {rows: 3, depth: 7}
