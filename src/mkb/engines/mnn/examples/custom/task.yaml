format: 1
operator: Hardmax
tasks:
  - id: hardmax_expert_choice
    about: A router sends each token to the one expert with the highest score.
    attributes: {axis: 1}
    inputs:
      input: [512, 64]
    other_shapes:
      - input: [2, 5, 3]
