operator: RNN
tasks:
  - id: both_ways
    attributes: {hidden_size: 21, direction: bidirectional, activations: [Relu, Sigmoid]}
    inputs: {X: [5, 3, 7], W: [2, 21, 7], R: [2, 21, 21], initial_h: [2, 3, 21]}
    outputs: [Y, Y_h]
