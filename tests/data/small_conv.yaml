format: 2
nodes:
  - sums = Conv(x, w, kernel_shape=[3, 3], pads=[1, 1, 1, 1])
  - y = Relu(sums)
inputs:
  x: {shape: [2, 16, 5, 7], range: [-1, 1]}
  w: {shape: [32, 16, 3, 3], range: [-1, 1], constant: true}
tasks:
  - id: small_conv
