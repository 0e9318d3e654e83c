operator: Sigmoid
tasks:
  - id: sigmoid_small
    inputs:
      X:
        shape: [4, 1024]
        range: [-6, 6]
        edges:
          - {values: [0, 100, -100], share: 0.1}
