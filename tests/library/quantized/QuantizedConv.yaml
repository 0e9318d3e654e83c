format: 2
nodes:
  - real_x = DequantizeLinear(x, x_scale, x_zero)
  - real_w = DequantizeLinear(w, w_scale, w_zero, axis=0)
  - real_y = Conv(real_x, real_w, b, strides=[down, across], dilations=[apart, apart], pads=[top, left, pad, pad],
      group=group)
  - y = QuantizeLinear(real_y, y_scale, y_zero)
sizes: {batch: 1, rows: 3, columns: 3, down: 1, across: 1, apart: 1, top: 1, left: 1, pad: 1, group: 1}
inputs:
  x: {shape: [batch, channels, height, width], dtype: int8, range: [-128, 127], edges: [{values: [-128, 127]}]}
  x_scale: {data: 0.02}
  x_zero: {dtype: int8, data: -11}
  w: {shape: [filters, channels / group, rows, columns], dtype: int8, range: [-128, 127], constant: true}
  w_scale: {shape: [filters], range: [0.001, 0.003], constant: true}
  w_zero: {shape: [filters], dtype: int8, values: [0], constant: true}
  b: {shape: [filters], range: [-1, 1], constant: true}
  y_scale: {shape: [], calibrated: all}
  y_zero: {shape: [], dtype: int8}
tasks:
  - id: dense
    sizes: {batch: 2, channels: 21, filters: 47, height: 9, width: 21}
    other_shapes:
      - {channels: 70, filters: 131, height: 5, width: 5, rows: 1, columns: 1, top: 0, left: 0, pad: 0}
      - {channels: 6, filters: 10, group: 2, width: 37, down: 2, across: 2, left: 0}
      - {channels: 5, filters: 10, group: 5, width: 19, down: 3, across: 2, columns: 2, apart: 2, top: 3}
      - {channels: 3, width: 11, across: 2, rows: 1, columns: 1, top: 0, left: 0, pad: 0}
      - {channels: 3, width: 14, across: 3, columns: 5}
  - id: depthwise
    sizes: {batch: 3, channels: 150, filters: 150, group: 150, height: 11, width: 19}
    other_shapes:
      - {height: 7, width: 7}
      - {height: 9, width: 14, down: 2, across: 2}
      - {batch: 1, width: 37, down: 2, across: 2, top: 0, left: 0}
      - {batch: 1, width: 16, rows: 5, columns: 5, top: 2, left: 2, pad: 2}
      - {batch: 1, width: 3, rows: 2, columns: 7, left: 3, pad: 3}
      - {batch: 1, width: 8, apart: 2, top: 0, left: 0, pad: 0}
  - id: unsigned
    sizes: {channels: 9, filters: 9, height: 6, width: 17}
    inputs:
      x: {dtype: uint8, range: [0, 255], edges: [{values: [0, 255]}]}
      x_zero: {dtype: uint8, data: 200}
      w: {dtype: uint8, range: [0, 255]}
      w_zero: {dtype: uint8, values: [128]}
      y_zero: {dtype: uint8}
    other_shapes:
      - {group: 9}
  - id: faint_input  # Its levels are too close to the output's for fixed point, and its edge values saturate.
    sizes: {channels: 5, filters: 5, height: 6, width: 17}
    inputs:
      x: {range: [-12, -10]}
      w: {range: [-2, 2]}
      b: {range: [-0.0001, 0.0001]}
    other_shapes:
      - {group: 5}
