format: 2
nodes:
  - pooled = MaxPool(x, kernel_shape=[1, 1])
  - y = Add(pooled, skip)
  - turned = Transpose(other, perm=[0, 2, 3, 1])
inputs:
  x: {shape: [2, channels, 3, 5], range: [-2, 2]}
  skip: {shape: [2, channels, 3, 5], range: [-2, 2]}
  other: {shape: [1, 2, 1, 1], range: [-2, 2]}
tasks:
  - id: layouts
    sizes: {channels: 20}
    other_shapes:
      - sizes: {channels: 21}
      - sizes: {channels: 34}
      - sizes: {channels: 3}
      - sizes: {channels: 98}
      - sizes: {channels: 99}
