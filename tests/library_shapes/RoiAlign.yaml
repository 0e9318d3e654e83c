operator: RoiAlign
tasks:
  - id: maximum_of_adaptive_samples
    attributes:
      {mode: max, output_height: 3, output_width: 5, spatial_scale: 0.0625,
       coordinate_transformation_mode: output_half_pixel}
    inputs: {X: [2, 37, 27, 26], rois: [5, 4], batch_indices: [5]}
