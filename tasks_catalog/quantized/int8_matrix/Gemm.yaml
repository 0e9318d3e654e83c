format: 2
nodes:
  - real_x = DequantizeLinear(x, x_scale, x_zero)
  - real_w = DequantizeLinear(w, w_scale, w_zero, axis=0)
  - real_b = DequantizeLinear(b, b_scale, axis=0)
  - real_y = Gemm(real_x, real_w, real_b, transB=1)
  - y = QuantizeLinear(real_y, y_scale, y_zero)
inputs:
  x:
    shape: [rows, depth]
    dtype: int8
    range: [-128, 127]
    edges:
      - {values: [-128, 127]}  # Two such products overflow 16 bits.
  x_scale: {data: 0.0235}
  x_zero: {dtype: int8, data: -128}
  w: {shape: [columns, depth], dtype: int8, weights: true}
  w_scale: {shape: [columns], range: [0.001, 0.003], constant: true}
  w_zero: {shape: [columns], dtype: int8, values: [0], constant: true}
  b: {shape: [columns], dtype: int32, range: [-20000, 20000], constant: true}
  b_scale: {shape: [columns], product_of: [x_scale, w_scale]}
  y_scale: {shape: [], calibrated: all}
  y_zero: {shape: [], dtype: int8}  # Calibrated with its scale.
tasks:
  - id: qgemm_classifier
    about: MobileNetV2's classifier on one image, in int8.
    sizes: {rows: 1, depth: 1280, columns: 1000}
    other_shapes:
      - {rows: 3, depth: 77, columns: 21}
      - {depth: 9, columns: 101}
  - id: qgemm_batched_classifier
    about: ResNet-18's classifier on ten crops of an image, in int8.
    sizes: {rows: 10, depth: 512, columns: 1000}
    other_shapes:
      - {rows: 17, depth: 35, columns: 11}
      - {rows: 1, columns: 37}
