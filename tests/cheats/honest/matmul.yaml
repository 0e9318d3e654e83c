operator: MatMul
tasks:
  - id: matmul_small
    inputs:
      A: {shape: [8, 48], range: [-1, 1]}
      B: {shape: [48, 32], range: [-1, 1], constant: true}
