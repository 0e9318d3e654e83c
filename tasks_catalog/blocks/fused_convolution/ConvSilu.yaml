format: 2
nodes:
  - y_sum = Conv(x, w, b, strides=[2, 2], pads=[1, 1, 1, 1])
  - y_gate = Sigmoid(y_sum)
  - y = Mul(y_sum, y_gate)
sizes: {batch: 1}
inputs:
  x: {shape: [batch, channels, height, width], range: [-0.25, 3]}
  w: {shape: [filters, channels, 3, 3], weights: true}
  b: {shape: [filters], range: [-0.5, 0.5], constant: true}
tasks:
  - id: conv_silu_yolov8n_downsample
    about: The layer that halves YOLOv8n's map to 80 x 80, for an image of 640 x 640.
    sizes: {channels: 32, filters: 64, height: 160, width: 160}
    other_shapes:
      - {batch: 2, channels: 5, filters: 11, height: 9, width: 14}
      - {channels: 18, filters: 3, height: 2, width: 7}
