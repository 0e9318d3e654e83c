format: 2
nodes:
  - large = Resize(x, omitted, [1.0, 1.0, 2.0, 2.0], mode="nearest", nearest_mode="floor",
      coordinate_transformation_mode="asymmetric")
  - joined = Concat(large, skip, axis=1)
  - y_sum = Conv(joined, w, b)
  - y_gate = Sigmoid(y_sum)
  - y = Mul(y_sum, y_gate)
sizes: {batch: 1}
inputs:
  x: {shape: [batch, channels, height, width], range: [-0.25, 3]}
  skip: {shape: [batch, skipped, 2 * height, 2 * width], range: [-0.25, 3]}
  w: {shape: [filters, channels + skipped, 1, 1], weights: true}
  b: {shape: [filters], range: [-0.5, 0.5], constant: true}
tasks:
  - id: upsample_yolov8n_neck
    about: YOLOv8n's neck doubles a map, joins it to the backbone's, and mixes the two.
    sizes: {channels: 128, skipped: 64, filters: 64, height: 40, width: 40}
    other_shapes:
      - {batch: 2, channels: 7, skipped: 5, filters: 11, height: 3, width: 5}
      - {channels: 10, skipped: 17, filters: 6, height: 1, width: 4}
