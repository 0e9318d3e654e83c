format: 1
operator: SpaceToDepth
tasks:
  - id: spacetodepth_passthrough
    about: A detector folds each 2x2 block of a map into its channels.
    attributes: {blocksize: 2}
    inputs:
      input: [1, 64, 26, 26]
    other_shapes:
      - input: [2, 3, 4, 10]
