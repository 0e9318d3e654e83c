format: 2
nodes:
  - q_split = Reshape(query, [batch, tokens, heads, head])
  - q = Transpose(q_split, perm=[0, 2, 1, 3])
  - k_split = Reshape(key, [batch, tokens, heads, head])
  - k = Transpose(k_split, perm=[0, 2, 3, 1])
  - v_split = Reshape(value, [batch, tokens, heads, head])
  - v = Transpose(v_split, perm=[0, 2, 1, 3])
  - q_scaled = Mul(q, sqrt(1 / sqrt(head)))
  - k_scaled = Mul(k, sqrt(1 / sqrt(head)))
  - scores = MatMul(q_scaled, k_scaled)
  - shares = Softmax(scores, axis=-1)
  - mixed = MatMul(shares, v)
  - by_token = Transpose(mixed, perm=[0, 2, 1, 3])
  - y = Reshape(by_token, [batch, tokens, heads * head])
sizes: {batch: 1}
inputs:
  query: {shape: [batch, tokens, heads * head], range: [-2, 2]}
  key: {shape: [batch, tokens, heads * head], range: [-2, 2]}
  value: {shape: [batch, tokens, heads * head], range: [-2, 2]}
tasks:
  - id: attention_dinov2_small_core
    about: DINOv2-small's attention between its projections, as PyTorch exports scaled_dot_product_attention.
    sizes: {tokens: 257, heads: 6, head: 64}
    other_shapes:
      - {batch: 2, tokens: 13, heads: 3, head: 10}
      - {tokens: 35, heads: 1, head: 7}
