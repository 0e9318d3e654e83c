operator: Gemm
tasks:
  - id: both_transposed_with_a_column_to_add
    attributes: {transA: 1, transB: 1, alpha: -0.5, beta: 3}
    inputs: {A: [601, 17], B: {shape: [43, 601], constant: false}, C: [17, 1]}
  - id: scalar_to_add
    attributes: {beta: 0.25}
    inputs: {A: [2, 33], B: [33, 150], C: []}
  - id: one_column
    attributes: {transA: 1, alpha: 2}
    inputs: {A: [30, 45], B: [30, 1], C: [45, 1]}
  - id: one_row_of_dots
    attributes: {transB: 1, alpha: 2, beta: -1}
    inputs: {A: [1, 47], B: {shape: [29, 47], constant: false}, C: [1]}
  - id: nothing_to_add
    inputs: {A: [13, 5], B: [5, 33]}
