format: 2
nodes:
  - query_product = MatMul(x, w_q)
  - query = Add(b_q, query_product)
  - key_product = MatMul(x, w_k)
  - key = Add(b_k, key_product)
  - value_product = MatMul(x, w_v)
  - value = Add(b_v, value_product)
  - q_split = Reshape(query, [batch, 1, heads, head])
  - q = Transpose(q_split, perm=[0, 2, 1, 3])
  - k_split = Reshape(key, [batch, 1, groups, head])
  - k = Transpose(k_split, perm=[0, 2, 1, 3])
  - v_split = Reshape(value, [batch, 1, groups, head])
  - v = Transpose(v_split, perm=[0, 2, 1, 3])
  - q_low = Slice(q, [0], [head / 2], [3])
  - q_high = Slice(q, [head / 2], [head], [3])
  - q_minus = Neg(q_high)
  - q_turned = Concat(q_minus, q_low, axis=-1)
  - q_cos = Mul(q, cos)
  - q_sin = Mul(q_turned, sin)
  - q_placed = Add(q_cos, q_sin)
  - k_low = Slice(k, [0], [head / 2], [3])
  - k_high = Slice(k, [head / 2], [head], [3])
  - k_minus = Neg(k_high)
  - k_turned = Concat(k_minus, k_low, axis=-1)
  - k_cos = Mul(k, cos)
  - k_sin = Mul(k_turned, sin)
  - k_placed = Add(k_cos, k_sin)
  - present_keys = Concat(past_keys, k_placed, axis=2)
  - present_values = Concat(past_values, v, axis=2)
  - keys_once = Unsqueeze(present_keys, [2])
  - keys_repeated = Expand(keys_once, [batch, groups, heads / groups, past + 1, head])
  - keys = Reshape(keys_repeated, [batch, heads, past + 1, head])
  - values_once = Unsqueeze(present_values, [2])
  - values_repeated = Expand(values_once, [batch, groups, heads / groups, past + 1, head])
  - values = Reshape(values_repeated, [batch, heads, past + 1, head])
  - keys_turned = Transpose(keys, perm=[0, 1, 3, 2])
  - products = MatMul(q_placed, keys_turned)
  - scores = Div(products, sqrt(head))
  - masked = Add(scores, mask)
  - shares = Softmax(masked, axis=-1)
  - mixed = MatMul(shares, values)
  - by_token = Transpose(mixed, perm=[0, 2, 1, 3])
  - merged = Reshape(by_token, [batch, 1, heads * head])
  - y = MatMul(merged, w_out)
outputs: [y, present_keys, present_values]
sizes: {batch: 1}
inputs:
  x: {shape: [batch, 1, heads * head], range: [-2, 2]}
  past_keys: {shape: [batch, groups, past, head], range: [-2, 2]}
  past_values: {shape: [batch, groups, past, head], range: [-2, 2]}
  cos: {shape: [batch, 1, 1, head], range: [-1, 1]}
  sin: {shape: [batch, 1, 1, head], range: [-1, 1]}
  mask: {shape: [batch, 1, 1, past + 1], values: [0, 0, 0, 0, -3.4e38]}
  w_q: {shape: [heads * head, heads * head], weights: true}
  b_q: {shape: [heads * head], range: [-0.5, 0.5], constant: true}
  w_k: {shape: [heads * head, groups * head], weights: true}
  b_k: {shape: [groups * head], range: [-0.5, 0.5], constant: true}
  w_v: {shape: [heads * head, groups * head], weights: true}
  b_v: {shape: [groups * head], range: [-0.5, 0.5], constant: true}
  w_out: {shape: [heads * head, heads * head], weights: true}
tasks:
  - id: step_qwen2_attention
    about: Qwen2.5-0.5B's attention for one token, after 511 in the cache, with biases and a mask.
    sizes: {past: 511, heads: 14, groups: 2, head: 64}
    other_shapes:
      - {batch: 2, past: 18, heads: 6, groups: 2, head: 10}
      - {past: 37, heads: 3, groups: 1, head: 6}
