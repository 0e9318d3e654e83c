operator: AveragePool
tasks:
  - id: overhang_is_not_counted
    attributes: {kernel_shape: [3, 3], strides: [2, 2], pads: [1, 1, 1, 1], ceil_mode: 1, count_include_pad: 1}
    inputs: {X: [1, 3, 10, 22]}
  - id: same_padding_counted
    attributes: {kernel_shape: [4, 2], auto_pad: SAME_UPPER, count_include_pad: 1}
    inputs: {X: [2, 2, 7, 19]}
  - {id: dilated, attributes: {kernel_shape: [3], dilations: [4], pads: [2, 1]}, inputs: {X: [1, 3, 45]}}
  - {id: whole_image, attributes: {kernel_shape: [7, 7], strides: [7, 7]}, inputs: {X: [1, 9, 7, 7]}}
  - id: channels_last
    attributes: {kernel_shape: [3, 2], strides: [2, 1], pads: [1, 0, 1, 1], ceil_mode: 1, count_include_pad: 1}
    inputs: {X: [2, 37, 10, 9]}
