# What the catalog leaves out and users' models may hold. Under each operator are tasks as a task file writes them.
Abs:
  - inputs: {X: {shape: [19], dtype: int32}}
Sign:
  - inputs: {input: {shape: [19], dtype: int32, range: [-2, 2]}}
Log:
  - inputs: {input: {shape: [99], values: [1e-40, 1e-45, 0, -0.0, -inf, nan, 2]}}
Sin:
  - inputs: {input: {shape: [99], range: [-100000, 100000], edges: [{range: [-1e9, 1e9], values: [inf, nan]}]}}
Tan:
  # Floats that lie very near a pole.
  - inputs: {input: {shape: [99], values: [252.898209, 39086.125, 52516.4336, -83853.8203]}}
Cos:
  - inputs: {input: {shape: [99], range: [-100000, 100000], edges: [{range: [-1e9, 1e9], values: [inf, nan]}]}}
Cosh:
  - inputs: {input: {shape: [99], range: [-88, 88], values: [nan]}}
Add:
  - inputs: {A: [3, 301, 5], B: [3, 301, 1]}
    other_shapes:
      - {A: [2, 700, 31], B: [2, 1, 31]}
      - {A: [], B: []}
      - {A: {shape: [20000, 7], dtype: int64}, B: [7]}
Max:
  - inputs: {a: [3, 1, 5], b: [4, 1], c: {shape: [2, 1, 1, 5], range: [-4, 4], values: [nan]}}
  - inputs: {a: {shape: [19], dtype: int32}}
Mod:
  - attributes: {fmod: 1}
    inputs:
      A: {shape: [5, 19], range: [-100, 100], edges: [{values: [1e30, -1e20, inf, 3]}]}
      B: {shape: [19], range: [-9, 9], edges: [{values: [0, inf, 0.7]}]}
  - attributes: {fmod: 1}
    inputs: {A: {shape: [5, 19], dtype: int32}, B: {shape: [19], range: [-9, -1]}}
  # Whole quotients, which a reciprocal could leave just short.
  - inputs:
      A: {shape: [9, 67], dtype: int32, values: [49, -98, 2147483646, 2147483647, -2147483647], share: 0.9}
      B: {data: [[49], [7], [3], [-3], [1], [2147483647], [-2147483647], [1073741823], [107]], dtype: int32}
Pow:
  - inputs: {X: {shape: [5, 19], range: [-4, 4]}, Y: {data: 2}}
    other_shapes:
      - Y: {data: 3}
      - Y: {data: -3, dtype: int64}
  - inputs:
      X: {shape: [999], values: [0, -0.0, 1, -1, 0.5, -2, inf, -inf, nan]}
      Y: {shape: [999], values: [0, 1, -1, 2, 0.5, -1.5, 3, inf, -inf, nan]}
  - inputs: {X: {shape: [5, 19], dtype: int32}, Y: {shape: [19], dtype: int32}}
Cast:
  - attributes: {to: bool}
    inputs: {input: {shape: [19], values: [0, -0.0, 0.5, -2]}}
  - attributes: {to: int64}
    inputs: {input: {shape: [19], range: [-1e10, 1e10]}}
  - attributes: {to: int32}
    inputs: {input: {shape: [19], dtype: bool}}
Clip:
  - inputs: {input: {shape: [19], dtype: int32}, max: {data: 7}}
  - inputs: {input: [19], min: [], max: []}
BatchNormalization:
  - inputs: {X: [2, 5, 3], scale: {shape: [5], constant: false}, B: [5], input_mean: [5], input_var: [5]}
Softmax:
  - attributes: {axis: 0}
    inputs: {input: {shape: [9, 300], range: [-6, 6], values: [-inf]}}
  # Most of the sum is in terms that are too small for a normal half.
  - inputs: {input: {shape: [2, 30011], range: [-10.5, -10], values: [0], share: 0.0001}}
LayerNormalization:
  # Rows whose squares a half cannot hold, and rows far from zero.
  - attributes: {epsilon: 1e-12}
    inputs:
      X: {shape: [3, 301], range: [-3000, 3000], edges: [{range: [-0.001, 0.001]}, {range: [100, 102]}]}
      Scale: [301]
AveragePool:
  # Sums beyond a half's range, in windows that tile a row and in windows that are too large to add in halves.
  - attributes: {kernel_shape: [3, 3], strides: [3, 3]}
    inputs: {X: {shape: [1, 2, 7, 59], range: [20000, 30000]}}
  - attributes: {kernel_shape: [7, 9], strides: [2, 4], pads: [1, 2, 3, 4]}
    inputs: {X: {shape: [1, 2, 11, 59], range: [20000, 30000]}}
GlobalAveragePool:
  - inputs: {X: {shape: [1, 5, 19, 17], range: [20000, 30000]}}
ReduceMean:
  - inputs: {data: {shape: [5, 301], range: [20000, 30000]}, axes: {data: [1]}}
ReduceL2:
  - inputs: {data: {shape: [70, 45], range: [-1e-4, 1e-4]}, axes: {data: [0]}}
  - inputs: {data: {shape: [45, 3], range: [-3000, 3000]}, axes: {data: [1]}}
ArgMin:
  # More rows than 16 bits can number.
  - inputs: {data: {shape: [40000, 2], range: [1, 2], values: [0], share: 0.0001}}
    attributes: {select_last_index: 1}
  - attributes: {axis: 1, select_last_index: 1}
    inputs: {data: {shape: [3, 19, 37], dtype: int32, range: [0, 5]}}
    other_shapes:
      - data: [19, 11]
      - data: [2, 1100]
ReduceL1:
  - inputs: {data: [3, 4, 5, 2, 7], axes: {data: [0, 2, 4]}}
ReduceMax:
  - inputs: {data: {shape: [3, 40, 11], dtype: int32, range: [-99, -1]}, axes: {data: [0, 2]}}
ReduceSum:
  - attributes: {noop_with_empty_axes: 1}
    inputs: {data: [3, 5]}
  - inputs: {data: [3, 0, 5], axes: {data: [1]}}
    other_shapes:
      - data: [19, 0]
ReduceLogSumExp:
  - inputs: {data: [3, 4, 5, 40], axes: {data: [1, 3]}}
Concat:
  - attributes: {axis: 1}
    inputs: {a: {shape: [3, 0], dtype: int32}, b: [3, 9], c: [3, 1]}
Conv:
  # Depthwise rows that end in a narrow strip, are narrower than a vector, or are dealt out by a stride.
  - attributes: {group: 2, pads: [1, 1, 1, 1]}
    inputs: {X: [1, 2, 9, 35], W: {shape: [2, 1, 3, 3], constant: true}}
    other_shapes: [{X: [1, 2, 8, 3]}, {X: [1, 2, 8, 7]}, {X: [1, 2, 1, 131]}]
  - attributes: {group: 2, strides: [2, 2], pads: [2, 1, 2, 2]}
    inputs: {X: [1, 2, 15, 37], W: {shape: [2, 1, 5, 5], constant: true}}
  # A sum that is too long for halves.
  - inputs: {X: {shape: [1, 900, 4, 5], range: [0, 1]}, W: {shape: [2, 900, 3, 3], range: [0, 1], constant: true}}
  # A filter that Winograd's method halves.
  - attributes: {dilations: [2]}
    inputs: {X: [1, 35, 131], W: {shape: [41, 35, 7], constant: true}}
ConvTranspose:
  # Phases that are made apart on Arm. The second axis's have unequal numbers of taps.
  - attributes: {strides: [2, 2], pads: [1, 1, 1, 0]}
    inputs:
      X: {shape: [2, 20, 2, 4], edges: [{values: [inf], share: 0.01}]}
      W: {shape: [20, 64, 4, 3], constant: true}
      B: {shape: [64], constant: true}
Gemm:
  # Every height and width of tile, with a depth that ends inside a vector.
  - attributes: {alpha: 0.3, beta: -0.7}
    inputs: {A: [11, 21], B: [21, 59], C: [59]}
    other_shapes: [{A: [1, 21]}, {A: [2, 21]}, {A: [3, 21]}, {A: [91, 21]}]
  # Strassen's method, with a row and some columns left over. An infinity must stay in its own row.
  - attributes: {beta: 0.5}
    inputs:
      A: {shape: [49, 256], edges: [{values: [inf], share: 0.0002}]}
      B: {shape: [256, 149], constant: true}
      C: [49, 1]
MatMul:
  # Sums that are too long for halves.
  - inputs: {A: {shape: [3, 5003], range: [0, 1]}, B: {shape: [5003, 9], range: [0, 1]}}
  - inputs: {A: {shape: [5, 20011], range: [0, 1]}, B: {shape: [20011], range: [0, 1]}}
RNN:
  - attributes: {hidden_size: 261}
    inputs:
      X: [3, 2, 5]
      W: {shape: [1, 261, 5], constant: true}
      R: {shape: [1, 261, 261], range: [-0.05, 0.05], constant: true}
CumSum:
  - attributes: {exclusive: 1, reverse: 1}
    inputs: {x: [2, 5, 70], axis: {data: -2, dtype: int64}}
    other_shapes:
      - x: [2, 5, 27]
      - x: [2, 1, 11]
      - x: {shape: [9, 1], dtype: int32}
DepthToSpace:
  - attributes: {blocksize: 2}
    inputs: {input: [2, 12, 3, 11]}
    other_shapes:
      - {input: [1, 32, 2, 9], attributes: {blocksize: 4}}
Transpose:
  - attributes: {perm: [0, 2, 1]}
    inputs: {data: [3, 19, 2]}
GridSample:
  - inputs: {X: [2, 35, 5, 6], grid: {shape: [2, 9, 9, 2], range: [-4, 4], step: 0.0078125}}
    other_shapes:
      - attributes: {mode: nearest, padding_mode: border}
      - attributes: {mode: nearest, padding_mode: reflection, align_corners: 1}
      - attributes: {mode: linear, padding_mode: reflection}
      - attributes: {mode: cubic}
      - attributes: {mode: cubic, padding_mode: border}
      - attributes: {mode: cubic, padding_mode: reflection, align_corners: 1}
      - {X: [1, 3, 4, 5, 6], grid: {shape: [1, 3, 5, 7, 3], range: [-1.25, 1.25]}}
      - {X: [1, 1, 9, 7], grid: {shape: [1, 5, 7, 2], range: [-1.25, 1.25]}}
OneHot:
  - inputs:
      indices: {shape: [3, 7], dtype: int64, range: [-14, 14]}
      depth: {data: 11, dtype: int64}
      values: {data: [2, 5], dtype: int64}
Pad:
  - inputs: {data: [2, 5, 6, 3], pads: {data: [0, 1, 2, 0, 1, -1, 3, 0]}, constant_value: {data: 1.5}}
    other_shapes:
      - attributes: {mode: edge}
      - attributes: {mode: wrap}
      - {data: [2, 5, 6, 9], attributes: {mode: reflect}}
      - pads: {data: [0, 0, 0, -1, 0, 0, 0, 2]}
  - inputs: {data: {shape: [4, 19], dtype: int32}, pads: {data: [2, 1]}, axes: {data: [-2], dtype: int64}}
ScatterElements:
  - attributes: {axis: -1, reduction: max}
    inputs: {data: {shape: [4, 7], dtype: int32}, indices: [3, 19], updates: [3, 19]}
    other_shapes:
      - attributes: {axis: -1, reduction: min}
      - {attributes: {axis: -1, reduction: mul}, data: {dtype: float32}}
Slice:
  - inputs:
      data: [5, 7, 19]
      starts: {data: [-1, 99, 1]}
      ends: {data: [-99, 0, 19]}
      axes: {data: [2, 0, 1]}
      steps: {data: [-1, -2, 3]}
TopK:
  - attributes: {axis: 1, largest: 0}
    inputs: {X: {shape: [2, 70, 3], dtype: int32, range: [-9, 9]}, K: {data: [5]}}
    outputs: [Values, Indices]
    other_shapes:
      - {X: {shape: [1, 3000], range: [-9999, 9999]}, K: {data: [2000]}}
      - {X: [3, 1], K: {data: [1]}}
Trilu:
  - inputs: {input: [2, 9, 21], k: {shape: [], range: [-12, 24]}}

# Operators that have no task in the catalog.
LeakyRelu:
  - {attributes: {alpha: 0.2}, inputs: {X: [3, 45]}, other_shapes: [attributes: {alpha: -1.5}]}
Gelu:
  - {inputs: {X: {shape: [999], range: [-6, 6]}}, other_shapes: [attributes: {approximate: tanh}]}
Mish:
  - inputs: {X: {shape: [999], range: [-12, 12]}}
Swish:
  - {inputs: {X: {shape: [999], range: [-8, 8]}}, other_shapes: [attributes: {alpha: 1.702}]}
IsNaN:
  - inputs: {X: {shape: [3, 45], values: [nan, inf, -inf, 0]}}
IsInf:
  - inputs: {X: {shape: [3, 45], values: [nan, inf, -inf, 0]}}
    other_shapes: [attributes: {detect_negative: 0}, attributes: {detect_positive: 0}]
Sum:
  - inputs: {a: [3, 1, 19], b: [4, 1], c: [2, 1, 1, 19]}
  - inputs: {a: [19]}
GroupNormalization:
  - attributes: {num_groups: 3, epsilon: 0.01}
    inputs: {X: [2, 6, 5, 7], scale: [3], bias: [3]}
    other_shapes: [X: [3, 3, 2], X: [2, 6, 9000]]
RMSNormalization:
  - inputs: {X: {shape: [5, 67], range: [-300, 300]}, scale: [67]}
    other_shapes:
      - {X: [2, 3, 5], scale: [3, 1], attributes: {axis: 1, epsilon: 99}}
      - {X: [700, 99], scale: [99]}
GRU:
  - attributes: {hidden_size: 37, direction: bidirectional, clip: 0.8}
    inputs:
      X: [5, 3, 4]
      W: {shape: [2, 111, 4], range: [-0.5, 0.5]}
      R: {shape: [2, 111, 37], range: [-0.2, 0.2]}  # As in a trained layer. Larger weights amplify each rounding.
      B: {shape: [2, 222], range: [-0.5, 0.5]}
      sequence_lens: [3]
      initial_h: {shape: [2, 3, 37], range: [-1, 1]}
    outputs: [Y, Y_h]
    other_shapes: [attributes: {linear_before_reset: 1}]
  - attributes: {hidden_size: 150, direction: reverse, linear_before_reset: 1, activations: [Sigmoid, Softsign]}
    inputs: {X: [4, 2, 3], W: [1, 450, 3], R: {shape: [1, 450, 150], range: [-0.1, 0.1], constant: false}}
GatherND:
  - inputs: {data: [5, 4, 19], indices: {shape: [2, 3, 2], range: [-4, 3]}}
    other_shapes:
      - {indices: [5, 3, 2], attributes: {batch_dims: 1}}
      - {data: {dtype: int32}, indices: [7, 1]}
ScatterND:
  - inputs: {data: [5, 4, 19], indices: {data: [[4, 0], [-2, 3], [0, -1]]}, updates: [3, 19]}
    other_shapes:
      - {attributes: {reduction: add}, indices: {data: [[1, 0], [1, 0], [0, -1]]}}
      - {attributes: {reduction: mul}, indices: {data: [[1], [1]]}, updates: [2, 4, 19]}
      - {attributes: {reduction: max}, data: {dtype: int32}}
      - {attributes: {reduction: min}, indices: {data: [[1, 2, 3]]}, updates: [1]}
QuantizeLinear:
  - inputs: {x: {shape: [2, 3, 45], range: [-9, 9]}, y_scale: {data: 0.05}, y_zero_point: {data: 100, dtype: uint8}}
    other_shapes:
      - {y_scale: {data: [0.02, 0.1, 0.5]}, y_zero_point: {data: [-9, 0, 7], dtype: int8}}
DequantizeLinear:
  - inputs: {x: {shape: [2, 3, 45], dtype: uint8}, x_scale: {data: 0.05}, x_zero_point: {data: 100, dtype: uint8}}
  - inputs: {x: {shape: [2, 3, 45], dtype: int8}, x_scale: {data: [0.02, 0.1, 0.5]}}
  - attributes: {axis: 1, block_size: 8}
    inputs: {x: {shape: [3, 19], dtype: int8}, x_scale: [3, 3]}
    other_shapes: [{x: [2, 19, 5], x_scale: [2, 3, 5]}]
  - attributes: {axis: 1, block_size: 8}
    inputs: {x: {shape: [3, 19], dtype: int4, constant: true}, x_scale: {shape: [3, 3], constant: false}}
Resize:
  - inputs: {X: [2, 3, 5, 7], scales: {data: [1, 1, 2, 3]}}
    other_shapes:
      - {X: {dtype: int32}, attributes: {coordinate_transformation_mode: asymmetric, nearest_mode: floor}}
      - {scales: {data: [1, 1, 0.5, 1.5]}, attributes: {nearest_mode: round_prefer_ceil}}
      - {scales: {data: [2, 1, 1.25, 0.75]}, attributes: {nearest_mode: ceil}}
      - {scales: {data: [1, 1, 1, 1]}}
  - attributes: {mode: linear}
    inputs: {X: [1, 24, 23, 21], scales: {data: [1, 1, 2, 3]}}
    other_shapes:
      - {X: [2, 5, 7, 11], scales: {data: [1, 2, 1.5, 1]}}
      - {X: [1, 2, 3, 4, 5], scales: {data: [1, 1, 2, 0.5, 2]}}
      - {scales: {data: [1, 1, 1.5, 0.75]}, attributes: {coordinate_transformation_mode: half_pixel_symmetric}}
      - {X: [2, 3, 5, 7], attributes: {mode: cubic}}
      - {X: [2, 3, 5, 7], attributes: {mode: cubic, cubic_coeff_a: -0.5, exclude_outside: 1}}
  - attributes: {mode: linear, coordinate_transformation_mode: align_corners}
    inputs: {X: [1, 3, 9, 14], sizes: {data: [1, 3, 4, 19]}}
    other_shapes:
      - {sizes: {data: [1, 3, 1, 5]}, attributes: {coordinate_transformation_mode: pytorch_half_pixel}}
      - {sizes: {data: [1, 3, 4, 5]}, attributes: {coordinate_transformation_mode: half_pixel, antialias: 1, exclude_outside: 1}}
      - {sizes: {data: [1, 3, 4, 5]}, attributes: {mode: cubic, coordinate_transformation_mode: half_pixel, antialias: 1}}
      - {sizes: {data: [28, 27]}, attributes: {axes: [3, 2], keep_aspect_ratio_policy: not_larger}}
  - attributes: {mode: linear, coordinate_transformation_mode: tf_crop_and_resize, extrapolation_value: 3}
    inputs: {X: [1, 2, 9, 14], roi: {data: [0, 0, 0.25, -0.25, 1, 1, 1.25, 0.75]}, sizes: {data: [1, 2, 6, 11]}}
