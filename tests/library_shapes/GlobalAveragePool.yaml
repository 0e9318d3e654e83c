operator: GlobalAveragePool
tasks:
  - {id: large_planes, inputs: {X: [1, 5, 3, 211, 97]}}
