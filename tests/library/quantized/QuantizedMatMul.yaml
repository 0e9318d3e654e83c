format: 2
nodes:
  - real_x = DequantizeLinear(x, x_scale, x_zero)
  - real_w = DequantizeLinear(w, w_scale, w_zero, axis=1)
  - product = MatMul(real_x, real_w)
  - real_y = Add(b, product)
  - y = QuantizeLinear(real_y, y_scale, y_zero)
inputs:
  x: {shape: [rows, depth], dtype: int8, range: [-128, 127], edges: [{values: [-128, 127]}]}
  x_scale: {data: 0.02}
  x_zero: {dtype: int8, data: -11}
  w: {shape: [depth, columns], dtype: int8, range: [-128, 127], constant: true}
  w_scale: {shape: [columns], range: [0.001, 0.003], constant: true}
  w_zero: {shape: [columns], dtype: int8, values: [0], constant: true}
  b: {shape: [columns], range: [-1, 1], constant: true}
  y_scale: {shape: [], calibrated: all}
  y_zero: {shape: [], dtype: int8}
tasks:
  - id: signed
    sizes: {rows: 67, depth: 601, columns: 63}
    other_shapes:
      - {rows: 1, columns: 205}
  - id: unsigned
    sizes: {rows: 6, depth: 5, columns: 33}
    inputs:
      x: {dtype: uint8, range: [0, 255], edges: []}
      x_zero: {dtype: uint8, data: 200}
      w: {range: [-100, 100]}
      w_zero: {values: [-20, 7, 20]}
      y_zero: {dtype: uint8}
