format: 1
operator: ThresholdedRelu
tasks:
  - id: thresholdedrelu_sparse_code
    about: An autoencoder zeroes the activations that are not above a threshold.
    attributes: {alpha: 0.25}
    inputs:
      X: [64, 1024]
    other_shapes:
      - X: [3, 5, 7]
