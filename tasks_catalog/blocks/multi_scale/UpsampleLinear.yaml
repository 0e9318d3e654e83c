format: 2
nodes:
  - large = Resize(x, omitted, omitted, [batch, channels, 2 * height, 2 * width], mode="linear",
      coordinate_transformation_mode="half_pixel")
  - joined = Concat(large, skip, axis=1)
  - sum = Conv(joined, w, b, pads=[1, 1, 1, 1])
  - y = Relu(sum)
sizes: {batch: 1}
inputs:
  x: {shape: [batch, channels, height, width], range: [0, 3]}
  skip: {shape: [batch, skipped, 2 * height, 2 * width], range: [0, 3]}
  w: {shape: [filters, channels + skipped, 3, 3], weights: true}
  b: {shape: [filters], range: [-0.5, 0.5], constant: true}
tasks:
  - id: upsample_u2netp_decoder
    about: A step of the small U2-Net's decoder, which removes backgrounds, for an image of 320 x 320.
    sizes: {channels: 16, skipped: 16, filters: 16, height: 80, width: 80}
    other_shapes:
      - {batch: 2, channels: 7, skipped: 5, filters: 11, height: 3, width: 5}
      - {channels: 10, skipped: 17, filters: 6, height: 1, width: 4}
