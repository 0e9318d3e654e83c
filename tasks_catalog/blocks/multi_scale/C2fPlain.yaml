format: 2
nodes:
  - both_sum = Conv(x, w1, b1)
  - both_gate = Sigmoid(both_sum)
  - both = Mul(both_sum, both_gate)
  - left = Slice(both, [0], [half], [1])
  - right = Slice(both, [half], [2 * half], [1])
  - first_a_sum = Conv(right, w2, b2, pads=[1, 1, 1, 1])
  - first_a_gate = Sigmoid(first_a_sum)
  - first_a = Mul(first_a_sum, first_a_gate)
  - first_sum = Conv(first_a, w3, b3, pads=[1, 1, 1, 1])
  - first_gate = Sigmoid(first_sum)
  - first = Mul(first_sum, first_gate)
  - joined = Concat(left, right, first, axis=1)
  - y_sum = Conv(joined, w4, b4)
  - y_gate = Sigmoid(y_sum)
  - y = Mul(y_sum, y_gate)
sizes: {batch: 1}
inputs:
  x: {shape: [batch, channels, height, width], range: [-0.25, 3]}
  w1: {shape: [2 * half, channels, 1, 1], weights: true}
  b1: {shape: [2 * half], range: [-0.5, 0.5], constant: true}
  w2: {shape: [half, half, 3, 3], weights: true}
  b2: {shape: [half], range: [-0.5, 0.5], constant: true}
  w3: {shape: [half, half, 3, 3], weights: true}
  b3: {shape: [half], range: [-0.5, 0.5], constant: true}
  w4: {shape: [2 * half, 3 * half, 1, 1], weights: true}
  b4: {shape: [2 * half], range: [-0.5, 0.5], constant: true}
tasks:
  - id: c2f_yolov8n_neck
    about: A C2f of YOLOv8n's neck, with one bottleneck and no shortcut. Its halves are two Slices.
    sizes: {channels: 192, half: 64, height: 40, width: 40}
    other_shapes:
      - {batch: 2, channels: 7, half: 5, height: 7, width: 9}
      - {channels: 13, half: 9, height: 2, width: 5}
