format: 2
nodes:
  - query_product = MatMul(x, w_q)
  - query = Add(query_product, b_q)
  - query_scaled = Mul(query, 1 / sqrt(head))
  - q_split = Reshape(query_scaled, [batch, 1, heads, head])
  - q = Transpose(q_split, perm=[0, 2, 1, 3])
  - keys_turned = Transpose(keys, perm=[0, 1, 3, 2])
  - scores = MatMul(q, keys_turned)
  - shares = Softmax(scores, axis=-1)
  - mixed = MatMul(shares, values)
  - by_token = Transpose(mixed, perm=[0, 2, 1, 3])
  - merged = Reshape(by_token, [batch, 1, heads * head])
  - y_product = MatMul(merged, w_out)
  - y = Add(y_product, b_out)
sizes: {batch: 1}
inputs:
  x: {shape: [batch, 1, heads * head], range: [-2, 2]}
  keys: {shape: [batch, heads, frames, head], range: [-2, 2]}
  values: {shape: [batch, heads, frames, head], range: [-2, 2]}
  w_q: {shape: [heads * head, heads * head], weights: true}
  b_q: {shape: [heads * head], range: [-0.5, 0.5], constant: true}
  w_out: {shape: [heads * head, heads * head], weights: true}
  b_out: {shape: [heads * head], range: [-0.5, 0.5], constant: true}
tasks:
  - id: step_whisper_tiny_cross_attention
    about: One token of Whisper-tiny's decoder attends to the cached keys and values of 30 seconds of speech.
    sizes: {frames: 1500, heads: 6, head: 64}
    other_shapes:
      - {batch: 2, frames: 19, heads: 3, head: 10}
      - {frames: 67, heads: 1, head: 7}
