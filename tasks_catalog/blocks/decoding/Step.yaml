format: 2
nodes:
  - query = MatMul(x, w_q)
  - key = MatMul(x, w_k)
  - value = MatMul(x, w_v)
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
  - scores = Mul(products, 1 / sqrt(head))
  - shares = Softmax(scores, axis=-1)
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
  w_q: {shape: [heads * head, heads * head], weights: true}
  w_k: {shape: [heads * head, groups * head], weights: true}
  w_v: {shape: [heads * head, groups * head], weights: true}
  w_out: {shape: [heads * head, heads * head], weights: true}
tasks:
  - id: step_smollm2_attention
    about: SmolLM2-135M's attention for one token, after 255 in the cache, with its four projections.
    sizes: {past: 255, heads: 9, groups: 3, head: 64}
    other_shapes:
      - {batch: 2, past: 18, heads: 6, groups: 2, head: 10}
      - {past: 1, heads: 3, groups: 1, head: 6}
