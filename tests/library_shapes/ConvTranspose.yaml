operator: ConvTranspose
inputs:
  X:
    range: [-1, 1]
    edges:
      - {values: [inf, nan], share: 0.002}  # Must not meet the zeros that fill a short phase.
  W: {range: [-0.5, 0.5], constant: true}
  B: {range: [-0.5, 0.5], constant: true}
tasks:
  - id: uneven_phases
    attributes: {strides: [2, 3], pads: [0, 4, 1, 2], output_padding: [1, 2], group: 2}
    inputs: {X: [2, 10, 9, 21], W: [10, 7, 3, 5], B: [14]}
  - id: stride_longer_than_the_window
    attributes: {strides: [5]}
    inputs: {X: [1, 6, 43], W: [6, 3, 2], B: [3]}
  - id: dilated
    attributes: {strides: [2, 2], dilations: [2, 3], pads: [5, 1, 0, 1]}
    inputs: {X: [1, 4, 11, 17], W: [4, 5, 3, 3]}
  - id: given_output_shape
    attributes: {strides: [2, 2], output_shape: [20, 37]}
    inputs: {X: [1, 3, 10, 19], W: [3, 2, 3, 4], B: [2]}
  - id: same_padding_and_variable_weights
    attributes: {strides: [1, 2, 2], auto_pad: SAME_UPPER}
    inputs: {X: [1, 3, 4, 5, 9], W: {shape: [3, 4, 2, 3, 4], constant: false}}
