format: 1
operator: Resize
tasks:
  - id: resize_nearest_twice
    about: A feature pyramid doubles a map's height and width.
    attributes: {mode: nearest, coordinate_transformation_mode: asymmetric, nearest_mode: floor}
    inputs:
      X: [1, 64, 40, 40]
      scales: {data: [1, 1, 2, 2]}
    other_shapes:
      - X: [2, 5, 3, 7]
