format: 2
nodes:
  - both_sum = Conv(x, w1, b1)
  - both_gate = Sigmoid(both_sum)
  - both = Mul(both_sum, both_gate)
  - left, right = Split(both, [half, half], axis=1)
  - first_a_sum = Conv(right, w2, b2, pads=[1, 1, 1, 1])
  - first_a_gate = Sigmoid(first_a_sum)
  - first_a = Mul(first_a_sum, first_a_gate)
  - first_b_sum = Conv(first_a, w3, b3, pads=[1, 1, 1, 1])
  - first_b_gate = Sigmoid(first_b_sum)
  - first_b = Mul(first_b_sum, first_b_gate)
  - first = Add(right, first_b)
  - second_a_sum = Conv(first, w4, b4, pads=[1, 1, 1, 1])
  - second_a_gate = Sigmoid(second_a_sum)
  - second_a = Mul(second_a_sum, second_a_gate)
  - second_b_sum = Conv(second_a, w5, b5, pads=[1, 1, 1, 1])
  - second_b_gate = Sigmoid(second_b_sum)
  - second_b = Mul(second_b_sum, second_b_gate)
  - second = Add(first, second_b)
  - joined = Concat(left, right, first, second, axis=1)
  - y_sum = Conv(joined, w6, b6)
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
  w4: {shape: [half, half, 3, 3], weights: true}
  b4: {shape: [half], range: [-0.5, 0.5], constant: true}
  w5: {shape: [half, half, 3, 3], weights: true}
  b5: {shape: [half], range: [-0.5, 0.5], constant: true}
  w6: {shape: [2 * half, 4 * half, 1, 1], weights: true}
  b6: {shape: [2 * half], range: [-0.5, 0.5], constant: true}
tasks:
  - id: c2f_yolov8n_backbone
    about: A C2f of YOLOv8n's backbone, with two bottlenecks that have shortcuts, for an image of 640 x 640.
    sizes: {channels: 64, half: 32, height: 80, width: 80}
    other_shapes:
      - {batch: 2, channels: 7, half: 5, height: 7, width: 9}
      - {channels: 13, half: 9, height: 2, width: 5}
