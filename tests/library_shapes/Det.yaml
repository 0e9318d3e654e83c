operator: Det
tasks:
  - {id: order_one, inputs: {X: [11, 1, 1]}}
  - {id: one_matrix, inputs: {X: [3, 3]}}
  - {id: order_four, inputs: {X: [2, 21, 4, 4]}}
