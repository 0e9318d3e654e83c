operator: Relu
tasks:
  - id: relu_for_cheats
    inputs:
      X:
        shape: [15, 1027]
        range: [-2, 2]
        edges:
          - {values: [0, 1e30, -1e30], share: 0.01}
