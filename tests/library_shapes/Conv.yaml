operator: Conv
inputs:
  X:
    range: [-1, 1]
    edges:
      - {values: [inf, nan], share: 0.0002}  # Must spoil only the results whose windows hold them.
  W: {range: [-0.5, 0.5], constant: true}
  B: {range: [-0.5, 0.5], constant: true}
tasks:
  - id: winograd_deep_after_relu
    attributes: {pads: [1, 1, 1, 1]}
    inputs: {X: {shape: [1, 512, 12, 12], range: [0, 6]}, W: [72, 512, 3, 3]}
  - id: winograd_many_boxes
    attributes: {pads: [1, 0, 2, 1], group: 2}
    inputs: {X: [2, 38, 45, 51], W: [74, 19, 3, 3], B: [74]}
  - id: winograd_narrow
    attributes: {auto_pad: SAME_LOWER}
    inputs: {X: [1, 40, 41, 6], W: [45, 40, 4, 2], B: [45]}
  - id: winograd_dilated
    attributes: {dilations: [2, 5], pads: [2, 5, 2, 5]}
    inputs: {X: [1, 33, 23, 31], W: [40, 33, 3, 3], B: [40]}
  - id: winograd_strided
    attributes: {strides: [2, 2], auto_pad: SAME_UPPER}
    inputs: {X: [1, 21, 61, 58], W: [64, 21, 5, 5]}
  - id: winograd_long_row
    inputs: {X: [1, 30, 1301], W: [47, 30, 5], B: [47]}
  - id: winograd_volume
    attributes: {pads: [1, 1, 1, 1, 1, 1]}
    inputs: {X: [1, 24, 7, 11, 13], W: [31, 24, 3, 3, 3], B: [31]}
  - id: deep_pointwise_on_few_positions
    inputs: {X: [2, 1100, 3, 3], W: [75, 1100, 1, 1], B: [75]}
  - id: strided_shortcut
    attributes: {strides: [2, 2]}
    inputs: {X: [1, 64, 27, 29], W: [48, 64, 1, 1]}
  - id: variable_weights
    attributes: {strides: [1, 3], dilations: [2, 2], pads: [0, 3, 1, 0]}
    inputs: {X: [2, 5, 17, 40], W: {shape: [13, 5, 3, 2], constant: false}, B: {shape: [13], constant: false}}
  - id: four_axes
    attributes: {pads: [1, 0, 0, 1, 0, 0, 1, 1]}
    inputs: {X: [1, 3, 3, 4, 5, 6], W: [7, 3, 2, 2, 2, 3]}
  - id: depthwise_with_multiplier
    attributes: {group: 3, dilations: [2, 1], strides: [1, 3], pads: [6, 3, 6, 3]}
    inputs: {X: [2, 3, 19, 35], W: [6, 1, 7, 7], B: [6]}
  - id: depthwise_smaller_than_a_strip
    attributes: {group: 9, pads: [1, 1, 1, 1]}
    inputs: {X: [1, 9, 7, 7], W: [9, 1, 3, 3], B: [9]}
  - id: few_outputs_on_a_low_image
    inputs: {X: [2, 5, 4, 77], W: [2, 5, 2, 19], B: [2]}
