format: 2
nodes:
  - real_w = DequantizeLinear(w, w_scale, w_zero, axis=0, block_size=block)
  - product = MatMul(x, real_w)
  - y = Add(product, b)
inputs:
  # Values at the range's ends, with weights at theirs, give the largest sums that there can be.
  x: {shape: [rows, depth], range: [-2, 2], edges: [{values: [0]}, {values: [-2]}, {values: [2]}]}
  w: {shape: [depth, columns], dtype: int4, range: [-8, 7], constant: true}
  w_scale: {shape: [blocks, columns], range: [-0.01, 0.02], constant: true}
  w_zero: {shape: [blocks, columns], dtype: int4, values: [0], constant: true}
  b: {shape: [columns], range: [-1, 1], constant: true}
tasks:
  - id: four_bits
    sizes: {rows: 11, depth: 601, columns: 101, block: 64, blocks: 10}
    other_shapes:
      - {rows: 1, block: 512, blocks: 2}
      - {rows: 2, depth: 71, block: 16, blocks: 5}
      - {depth: 300, block: 96, blocks: 4, inputs: {w: {values: [-8], share: 1}}}
  - id: eight_bits
    sizes: {rows: 9, depth: 333, columns: 19, block: 40, blocks: 9}
    inputs:
      w: {dtype: int8, range: [-100, 100]}
      w_zero: {dtype: int8, values: [-20, 7, 20]}
    other_shapes:
      - {rows: 1, block: 333, blocks: 1, inputs: {w: {values: [-128], share: 1}, w_zero: {values: [0]}}}
