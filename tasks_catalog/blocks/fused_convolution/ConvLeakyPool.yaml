format: 2
nodes:
  - sum = Conv(x, w, b, pads=[1, 1, 1, 1])
  - active = LeakyRelu(sum, alpha=0.1)
  - y = MaxPool(active, kernel_shape=[2, 2], strides=[2, 2])
sizes: {batch: 1}
inputs:
  x: {shape: [batch, channels, height, width], range: [-0.25, 3]}
  w: {shape: [filters, channels, 3, 3], weights: true}
  b: {shape: [filters], range: [-0.5, 0.5], constant: true}
tasks:
  - id: conv_leaky_pool_yolov3_tiny
    about: The fourth stage of YOLOv3-tiny, for an image of 416 x 416.
    sizes: {channels: 64, filters: 128, height: 52, width: 52}
    other_shapes:
      - {batch: 2, channels: 5, filters: 11, height: 7, width: 10}
      - {channels: 17, filters: 6, height: 3, width: 5}
