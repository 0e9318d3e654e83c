operator: MatMul
inputs:
  A: {range: [-1, 1], edges: [{values: [inf, nan], share: 0.001}]}
  B: {range: [-1, 1]}
tasks:
  - {id: several_blocks, inputs: {A: [27, 1100], B: [1100, 173]}}
  - {id: several_constant_blocks, inputs: {A: [2, 1, 3, 1100], B: {shape: [3, 1100, 173], constant: true}}}
  - {id: many_rows_by_a_constant, inputs: {A: [107, 528], B: {shape: [528, 401], constant: true}}}
  - {id: tall, inputs: {A: [401, 70], B: [70, 18]}}
  - {id: both_broadcast, inputs: {A: [3, 1, 14, 9], B: [4, 9, 25]}}
  - {id: vector_on_the_left, inputs: {A: [67], B: [2, 67, 139]}}
  - {id: vector_on_the_right, inputs: {A: [2, 39, 67], B: [67]}}
  - {id: constant_times_vector, inputs: {A: {shape: [91, 67], constant: true, edges: []}, B: [67, 1]}}
  - {id: two_vectors, inputs: {A: [1027], B: [1027]}}
  - id: integers
    inputs: {A: {shape: [2, 7, 19], dtype: int32, range: [-99, 99], edges: []}, B: {shape: [19, 21], range: [-99, 99]}}
