format: 2
nodes:
  - real_x = DequantizeLinear(x, x_scale, x_zero)
  - real_w = DequantizeLinear(w, w_scale, w_zero, axis=0)
  - real_b = DequantizeLinear(b, b_scale, axis=0)
  - real_y = Conv(real_x, real_w, real_b, kernel_shape=[window, window], strides=[stride, stride],
      pads=[pad, pad, pad, pad], group=group)
  - y = QuantizeLinear(real_y, y_scale, y_zero)
sizes: {batch: 1, window: 1, stride: 1, pad: 0, group: 1}
inputs:
  x:
    shape: [batch, channels, height, width]
    dtype: int8
    range: [-128, 127]
    edges:
      - {values: [-128, 127]}  # Two such products overflow 16 bits.
  x_scale: {data: 0.0235}
  x_zero: {dtype: int8, data: -11}
  w: {shape: [filters, channels / group, window, window], dtype: int8, weights: true}
  w_scale: {shape: [filters], range: [0.001, 0.003], constant: true}
  w_zero: {shape: [filters], dtype: int8, values: [0], constant: true}
  b: {shape: [filters], dtype: int32, range: [-20000, 20000], constant: true}
  b_scale: {shape: [filters], product_of: [x_scale, w_scale]}
  y_scale: {shape: [], calibrated: positive}
  y_zero: {shape: [], dtype: int8}  # Calibrated with its scale.
tasks:
  - id: qconv_stem_3x3
    about: MobileNetV2's first layer, in int8.
    sizes: {channels: 3, filters: 32, height: 224, width: 224, window: 3, stride: 2, pad: 1}
    other_shapes:
      - {batch: 2, filters: 7, height: 17, width: 22}
      - {height: 3, width: 2}
  - id: qconv_expand_1x1
    about: An expansion of MobileNetV2, in int8.
    sizes: {channels: 24, filters: 144, height: 56, width: 56}
    other_shapes:
      - {batch: 2, channels: 5, filters: 19, height: 7, width: 9}
      - {height: 1, width: 3}
  - id: qconv_head_1x1
    about: MobileNetV2's last convolution, in int8.
    sizes: {channels: 320, filters: 1280, height: 7, width: 7}
    other_shapes:
      - {batch: 3, channels: 67, filters: 35, height: 3, width: 5}
      - {filters: 50, height: 1, width: 1}
  - id: qconv_depthwise_3x3
    about: A depthwise layer of MobileNetV2, in int8.
    sizes: {channels: 144, filters: 144, group: 144, height: 56, width: 56, window: 3, pad: 1}
    inputs: &after_relu
      x: {values: [-128], share: 0.5}
      x_zero: {data: -128}
    other_shapes:
      - {batch: 2, channels: 7, filters: 7, group: 7, height: 13, width: 19}
      - {height: 2, width: 5, inputs: {x_zero: {data: 9}}}
  - id: qconv_depthwise_strided
    about: A depthwise layer of MobileNetV2 that halves the map, in int8.
    sizes: {channels: 96, filters: 96, group: 96, height: 112, width: 112, window: 3, stride: 2, pad: 1}
    inputs: *after_relu
    other_shapes:
      - {batch: 2, channels: 19, filters: 19, group: 19, height: 11, width: 14}
      - {height: 3, width: 1}
  - id: qconv_depthwise_5x5
    about: A depthwise layer of EfficientNet-Lite0, in int8.
    sizes: {channels: 672, filters: 672, group: 672, height: 14, width: 14, window: 5, pad: 2}
    inputs: *after_relu
    other_shapes:
      - {batch: 2, channels: 21, filters: 21, group: 21, height: 9, width: 11}
      - {channels: 40, filters: 40, group: 40, height: 2, width: 3}
  - id: qconv_dense_3x3
    about: A layer of ResNet-18's first stage, in int8.
    sizes: {channels: 64, filters: 64, height: 56, width: 56, window: 3, pad: 1}
    inputs: *after_relu
    other_shapes:
      - {batch: 2, channels: 5, filters: 11, height: 9, width: 13}
      - {height: 2, width: 3, inputs: {x_zero: {data: 9}}}
  - id: qconv_dense_strided
    about: The layer that opens ResNet-18's third stage, in int8.
    sizes: {channels: 128, filters: 256, height: 28, width: 28, window: 3, stride: 2, pad: 1}
    inputs: *after_relu
    other_shapes:
      - {batch: 2, channels: 19, filters: 13, height: 10, width: 7}
      - {filters: 24, height: 3, width: 3}
  - id: qconv_project_1x1
    about: A projection of MobileNetV2, in int8. No activation follows it.
    sizes: {channels: 384, filters: 64, height: 14, width: 14}
    inputs: &no_activation
      <<: *after_relu
      y_scale: {calibrated: all}
    other_shapes:
      - {batch: 2, channels: 37, filters: 9, height: 5, width: 7}
      - {height: 1, width: 2}
  - id: qconv_shortcut_1x1
    about: The strided shortcut of ResNet-18's second stage, in int8. No activation follows it.
    sizes: {channels: 64, filters: 128, height: 56, width: 56, stride: 2}
    inputs: *no_activation
    other_shapes:
      - {batch: 2, channels: 13, filters: 21, height: 9, width: 6}
      - {height: 1, width: 5}
