operator: LSTM
tasks:
  - id: both_ways_with_lengths_and_peepholes
    attributes: {hidden_size: 37, direction: bidirectional, clip: 0.8}
    inputs: {X: [6, 7, 5], W: [2, 148, 5], R: [2, 148, 37], B: [2, 296], sequence_lens: [7], P: [2, 111]}
    outputs: [Y, Y_h, Y_c]
  - id: backwards_with_other_functions
    attributes:
      {hidden_size: 9, direction: reverse, input_forget: 1, activations: [HardSigmoid, Softsign, Relu],
       activation_alpha: [0.3], activation_beta: [0.4]}
    inputs: {X: [4, 2, 3], W: {shape: [1, 36, 3], constant: false}, R: {shape: [1, 36, 9], constant: false}}
    outputs: [Y, Y_h]
