format: 2
nodes:
  - q_split = Reshape(query, [batch, tokens, heads, head])
  - q = Transpose(q_split, perm=[0, 2, 1, 3])
  - k_split = Reshape(key, [batch, tokens, groups, head])
  - k = Transpose(k_split, perm=[0, 2, 1, 3])
  - v_split = Reshape(value, [batch, tokens, groups, head])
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
  - keys_once = Unsqueeze(k_placed, [2])
  - keys_repeated = Expand(keys_once, [batch, groups, heads / groups, tokens, head])
  - keys = Reshape(keys_repeated, [batch, heads, tokens, head])
  - values_once = Unsqueeze(v, [2])
  - values_repeated = Expand(values_once, [batch, groups, heads / groups, tokens, head])
  - values = Reshape(values_repeated, [batch, heads, tokens, head])
  - keys_turned = Transpose(keys, perm=[0, 1, 3, 2])
  - products = MatMul(q_placed, keys_turned)
  - scores = Mul(products, 1 / sqrt(head))
  - masked = Add(scores, mask)
  - shares = Softmax(masked, axis=-1)
  - mixed = MatMul(shares, values)
  - by_token = Transpose(mixed, perm=[0, 2, 1, 3])
  - y = Reshape(by_token, [batch, tokens, heads * head])
sizes: {batch: 1}
inputs:
  query: {shape: [batch, tokens, heads * head], range: [-2, 2]}
  key: {shape: [batch, tokens, groups * head], range: [-2, 2]}
  value: {shape: [batch, tokens, groups * head], range: [-2, 2]}
  cos: {shape: [batch, 1, tokens, head], range: [-1, 1]}
  sin: {shape: [batch, 1, tokens, head], range: [-1, 1]}
  mask: {shape: [batch, 1, tokens, tokens], values: [0, 0, 0, 0, -3.4e38]}
tasks:
  - id: attention_smollm2_prefill_core
    about: SmolLM2-135M reads a prompt of 128 tokens, with rotary positions, grouped queries, and any mask.
    sizes: {tokens: 128, heads: 9, groups: 3, head: 64}
    other_shapes:
      - {batch: 2, tokens: 17, heads: 6, groups: 2, head: 10}
      - {tokens: 21, heads: 3, groups: 1, head: 6}
