format: 2
nodes:
  - first = Conv(x, w1, b1, pads=[1, 1, 1, 1])
  - active = Relu(first)
  - second = Conv(active, w2, b2, pads=[1, 1, 1, 1])
  - sum = Add(second, x)
  - y = Relu(sum)
sizes: {batch: 1}
inputs:
  x: {shape: [batch, channels, height, width], range: [0, 3]}
  w1: {shape: [channels, channels, 3, 3], weights: true}
  b1: {shape: [channels], range: [-0.5, 0.5], constant: true}
  w2: {shape: [channels, channels, 3, 3], weights: true}
  b2: {shape: [channels], range: [-0.5, 0.5], constant: true}
tasks:
  - id: residual_resnet18
    about: A basic block of ResNet-18's second stage.
    sizes: {channels: 128, height: 28, width: 28}
    other_shapes:
      - {batch: 2, channels: 11, height: 7, width: 9}
      - {channels: 18, height: 2, width: 5}
