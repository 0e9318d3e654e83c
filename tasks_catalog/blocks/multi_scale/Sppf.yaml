format: 2
nodes:
  - narrow_sum = Conv(x, w1, b1)
  - narrow_gate = Sigmoid(narrow_sum)
  - narrow = Mul(narrow_sum, narrow_gate)
  - near = MaxPool(narrow, kernel_shape=[5, 5], pads=[2, 2, 2, 2])
  - middle = MaxPool(near, kernel_shape=[5, 5], pads=[2, 2, 2, 2])
  - far = MaxPool(middle, kernel_shape=[5, 5], pads=[2, 2, 2, 2])
  - joined = Concat(narrow, near, middle, far, axis=1)
  - y_sum = Conv(joined, w2, b2)
  - y_gate = Sigmoid(y_sum)
  - y = Mul(y_sum, y_gate)
sizes: {batch: 1}
inputs:
  x: {shape: [batch, channels, height, width], range: [-0.25, 3]}
  w1: {shape: [half, channels, 1, 1], weights: true}
  b1: {shape: [half], range: [-0.5, 0.5], constant: true}
  w2: {shape: [channels, 4 * half, 1, 1], weights: true}
  b2: {shape: [channels], range: [-0.5, 0.5], constant: true}
tasks:
  - id: sppf_yolov8n
    about: The pyramid of poolings that ends YOLOv8n's backbone, for an image of 640 x 640.
    sizes: {channels: 256, half: 128, height: 20, width: 20}
    other_shapes:
      - {batch: 2, channels: 7, half: 5, height: 11, width: 15}
      - {channels: 13, half: 9, height: 2, width: 5}
