format: 2
nodes:
  - sum = Add(residual, x)
  - squares = Pow(sum, 2.0)
  - mean = ReduceMean(squares, [-1])
  - padded = Add(mean, 1e-6)
  - root = Sqrt(padded)
  - inverse = Reciprocal(root)
  - unit = Mul(sum, inverse)
  - y = Mul(gamma, unit)
outputs: [y, sum]
sizes: {batch: 1}
inputs:
  x: {shape: [batch, tokens, width], range: [-2, 2]}
  residual: {shape: [batch, tokens, width], range: [-2, 2]}
  gamma: {shape: [width], range: [0.5, 1.5], constant: true}
tasks:
  - id: add_rmsnorm_qwen2
    about: A residual of Qwen2.5-0.5B on 128 tokens, and the RMSNorm that follows it. The next residual needs the sum
      too.
    sizes: {tokens: 128, width: 896}
    other_shapes:
      - {batch: 2, tokens: 7, width: 19}
      - {tokens: 1, width: 131}
