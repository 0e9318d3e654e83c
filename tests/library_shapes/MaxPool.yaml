operator: MaxPool
tasks:
  - id: indices
    attributes: {kernel_shape: [3, 2], strides: [2, 1], pads: [1, 1, 1, 0]}
    inputs: {X: [2, 3, 9, 13]}
    outputs: [Y, Indices]
  - id: indices_by_columns
    attributes: {kernel_shape: [2, 2, 2], storage_order: 1}
    inputs: {X: [1, 2, 3, 4, 5]}
    outputs: [Y, Indices]
  - {id: dilated, attributes: {kernel_shape: [3, 4], dilations: [2, 3], strides: [1, 2]}, inputs: {X: [1, 3, 12, 41]}}
  - {id: long_stride, attributes: {kernel_shape: [7, 6], strides: [3, 5], ceil_mode: 1}, inputs: {X: [1, 2, 21, 59]}}
  - id: many_bands
    attributes: {kernel_shape: [2, 2], strides: [1, 3], auto_pad: SAME_LOWER}
    inputs: {X: [1, 3, 131, 211]}
  - id: channels_last
    attributes: {kernel_shape: [3, 2], strides: [2, 1], pads: [1, 0, 1, 1], dilations: [1, 2], ceil_mode: 1}
    inputs: {X: [2, 37, 10, 9]}
