format: 2
nodes:
  - sum = Add(x, residual)
  - mean = ReduceMean(sum, [-1])
  - centred = Sub(sum, mean)
  - squares = Pow(centred, 2.0)
  - variance = ReduceMean(squares, [-1])
  - padded = Add(variance, 1e-12)
  - deviation = Sqrt(padded)
  - unit = Div(centred, deviation)
  - scaled = Mul(unit, gamma)
  - y = Add(scaled, beta)
sizes: {batch: 1}
inputs:
  x: {shape: [batch, tokens, width], range: [-2, 2]}
  residual: {shape: [batch, tokens, width], range: [-2, 2]}
  gamma: {shape: [width], range: [0.5, 1.5], constant: true}
  beta: {shape: [width], range: [-0.5, 0.5], constant: true}
tasks:
  - id: add_layernorm_distilbert
    about: A residual and norm of DistilBERT on 128 tokens. The norm is nine nodes, as before opset 17.
    sizes: {tokens: 128, width: 768}
    other_shapes:
      - {batch: 2, tokens: 7, width: 19}
      - {tokens: 1, width: 131}
