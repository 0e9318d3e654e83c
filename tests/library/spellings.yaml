# Ways in which exporters write a layer, each under the steps that the graph kernel should make of it.
inputs:
  x: {shape: [2, 5, 12], range: [-3, 3]}
  other: {shape: [2, 5, 12], range: [-3, 3]}
  gain: {shape: [12], range: [0.5, 1.5], constant: true}
  bias: {shape: [12], constant: true}
  w: {shape: [12, 12], weights: true}
  w2: {shape: [12, 12], weights: true}
  table: {shape: [12, 12], range: [-0.5, 0.5], constant: true}
  q: [2, 4, 5, 6]
  k: [2, 4, 7, 6]
  v: [2, 4, 7, 3]
  few_k: [2, 2, 1, 7, 6]
  few_v: [2, 2, 1, 7, 3]
  mask: {shape: [2, 1, 5, 7], values: [0, 0, -10000]}
  cos: [5, 6]
  sin: [5, 6]
  image: [2, 6, 9, 7]
  skip: [2, 6, 9, 7]
  gate: [2, 6, 1, 1]
  filters: {shape: [6, 6, 3, 3], weights: true}
  per_channel: {shape: [6], range: [0.5, 1.5], constant: true}
  per_plane: {shape: [6, 1, 1], constant: true}
steps:
  Activation:
    - [a = Sigmoid(x), "y = Mul(a, x)"]
    - ["a = Add(3.0, x)", "b = Clip(a, 0.0, 6.0)", "c = Mul(x, b)", "y = Div(c, 6.0)"]
    - ["a = Add(x, 3.0)", "b = Clip(a, 0.0, 6.0)", "c = Div(b, 6.0)", "y = Mul(c, x)"]
    - ["half = Mul(0.5, x)", "a = Mul(x, 0.70710678)", b = Erf(a), "c = Add(1.0, b)", "y = Mul(half, c)"]
    - ["a = Div(x, sqrt(2))", b = Erf(a), "c = Add(b, 1.0)", "d = Mul(0.5, c)", "y = Mul(x, d)"]
    - ["a = Pow(x, 3.0)", "b = Mul(a, 0.044715)", "c = Add(x, b)", "d = Mul(c, 0.7978845608)", e = Tanh(d),
       "f = Add(e, 1.0)", "half = Mul(x, 0.5)", "y = Mul(half, f)"]
    - ["a = Mul(0.044715, x)", "b = Mul(a, x)", "c = Add(1.0, b)", "d = Mul(x, 0.7978845608)", "e = Mul(d, c)",
       f = Tanh(e), "g = Add(1.0, f)", "h = Mul(x, g)", "y = Mul(h, 0.5)"]
  # These only look like activations.
  Sigmoid Mul:
    - [a = Sigmoid(other), "y = Mul(a, x)"]
  Div Erf Add Mul Mul:
    - ["a = Div(x, 1.5)", b = Erf(a), "c = Add(b, 1.0)", "d = Mul(x, c)", "y = Mul(d, 0.5)"]
  Norm:
    - ["a = Mul(x, x)", "b = ReduceMean(a, [2])", "c = Add(1e-6, b)", "d = Pow(c, -0.5)", "e = Mul(d, x)",
       "y = Mul(e, gain)"]
    - ["m = ReduceMean(x, [-1])", "a = Sub(x, m)", "b = Mul(a, a)", "c = ReduceMean(b, [-1])", "d = Add(c, 1e-5)",
       e = Sqrt(d), "f = Sub(x, m)", "g = Div(f, e)", "h = Mul(gain, g)", "y = Add(bias, h)"]
    - ["a = Add(other, x)", "y = RMSNormalization(a, gain)"]
  # A norm over another axis.
  Mul ReduceMean Add Sqrt Div:
    - ["a = Mul(x, x)", "b = ReduceMean(a, [1])", "c = Add(b, 1e-6)", d = Sqrt(c), "y = Div(x, d)"]
  Linear:
    - ["a = MatMul(x, w)", "b = Add(bias, a)", "c = Mul(gain, b)", "d = Add(other, c)", y = Relu(d)]
    - ["turned = Transpose(table)", "a = MatMul(x, turned)", b = Gelu(a), "y = Add(b, x)"]
    - ["a = Reshape(x, [10, 12])", "y = Gemm(a, w, bias, transB=1, alpha=0.5, beta=2.0)"]
    - ["a = MatMul(x, w)", "b = Add(a, other)", "y = Transpose(b, perm=[2, 0, 1])"]
  Linear Linear:
    - ["a = MatMul(x, w)", b = Sigmoid(a), "c = Mul(a, b)", "d = MatMul(x, w2)", "y = Mul(d, c)"]
  Convolution:
    - ["a = Conv(image, filters, pads=[1, 1, 1, 1])", "b = BatchNormalization(a, per_channel, per_channel, per_channel, per_channel)",
       "c = Add(b, skip)", "y = Clip(c, omitted, 2.0)"]
    - ["a = Mul(gate, image)", "b = Conv(a, filters, strides=[2, 1], auto_pad=\"SAME_LOWER\")", "c = Mul(b, per_plane)",
       "y = Add(per_plane, c)"]
    - [a = Tanh(image), "b = Conv(a, filters, dilations=[2, 1])", "y = Transpose(b, perm=[0, 2, 3, 1])"]
  Attention:
    - ["t = Transpose(k, perm=[0, 1, 3, 2])", "a = MatMul(q, t)", "b = Div(a, 2.0)", "c = Add(mask, b)", d = Softmax(c),
       e = IsNaN(d), "f = Where(e, 0.0, d)", "y = MatMul(f, v)"]
    - ["flat = Reshape(k, [8, 7, 6])", "t = Transpose(flat, perm=[0, 2, 1])", "back = Reshape(t, [2, 4, 6, 7])",
       "a = Mul(0.6, back)", "b = Mul(q, 0.7)", "c = MatMul(b, a)", "d = Softmax(c, axis=3)", "y = MatMul(d, v)"]
    - ["a = Expand(few_k, [2, 2, 2, 7, 6])", "b = Reshape(a, [8, 7, 6])", "t = Transpose(b, perm=[0, 2, 1])",
       "back = Reshape(t, [2, 4, 6, 7])", "c = Expand(few_v, [2, 2, 2, 7, 3])", "d = Reshape(c, [2, 4, 7, 3])",
       "e = MatMul(q, back)", f = Softmax(e), "y = MatMul(f, d)"]
    - ["t = Transpose(other, perm=[0, 2, 1])", "a = MatMul(x, t)", "b = Mul(a, 0.1)", c = Softmax(b), "y = MatMul(c, other)"]
  Rotary:
    - ["low, high = Split(q, [3, 3], axis=-1)", a = Neg(high), "b = Concat(a, low, axis=3)", "c = Mul(sin, b)",
       "d = Mul(cos, q)", "y = Add(c, d)"]
