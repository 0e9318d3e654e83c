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
