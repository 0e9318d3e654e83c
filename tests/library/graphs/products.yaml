# A product that is large enough for Strassen's method, with a row and columns left over, and rows that do not suit it.
format: 2
nodes:
  - product = MatMul(x, w)
  - biased = Add(product, b)
  - scaled = Mul(biased, gain)
  - y = Add(scaled, residual)
inputs:
  x:
    shape: [rows, depth]
    range: [-2, 2]
    edges: [{values: [30000], share: 0.0005}, {values: [inf], share: 0.0002}]
  residual: {shape: [rows, columns]}
  w: {shape: [depth, columns], weights: true}
  b: {shape: [columns], constant: true}
  gain: {shape: [columns], values: [1, -0.5, 0.001], constant: true}
tasks:
  - id: products
    sizes: {rows: 97, depth: 128, columns: 389}
    other_shapes:
      - {rows: 2, depth: 301, columns: 23}
