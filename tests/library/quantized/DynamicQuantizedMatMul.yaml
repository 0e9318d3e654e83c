format: 2
nodes:
  - levels, x_scale, x_zero = DynamicQuantizeLinear(x)
  - sums = MatMulInteger(levels, w, x_zero, w_zero)
  - real_sums = Cast(sums, to="float32")
  - scales = Mul(w_scale, x_scale)
  - product = Mul(scales, real_sums)
  - y = Add(b, product)
inputs:
  x: {shape: [rows, depth], range: [-1, 3], edges: [{values: [0]}, {range: [-2, -1]}]}
  w: {shape: [depth, columns], dtype: uint8, range: [20, 230], constant: true}
  w_scale: {data: 0.001}
  w_zero: {dtype: uint8, data: 120}
  b: {shape: [columns], range: [-1, 1], constant: true}
tasks:
  - id: one_scale
    sizes: {rows: 131, depth: 509, columns: 21}
    other_shapes:
      - {rows: 1, depth: 7, columns: 79}
