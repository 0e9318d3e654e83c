format: 2
nodes:
  - qkv_product = MatMul(x, w_qkv)
  - qkv = Add(qkv_product, b_qkv)
  - qkv_split = Reshape(qkv, [batch, tokens, 3, heads, head])
  - stacked = Transpose(qkv_split, perm=[2, 0, 3, 1, 4])
  - q_part, k_part, v_part = Split(stacked, [1, 1, 1], axis=0)
  - q = Squeeze(q_part, [0])
  - k = Squeeze(k_part, [0])
  - v = Squeeze(v_part, [0])
  - q_scaled = Mul(q, 1 / sqrt(head))
  - k_turned = Transpose(k, perm=[0, 1, 3, 2])
  - scores = MatMul(q_scaled, k_turned)
  - shares = Softmax(scores, axis=-1)
  - mixed = MatMul(shares, v)
  - by_token = Transpose(mixed, perm=[0, 2, 1, 3])
  - merged = Reshape(by_token, [batch, tokens, heads * head])
  - y_product = MatMul(merged, w_out)
  - y = Add(y_product, b_out)
sizes: {batch: 1}
inputs:
  x: {shape: [batch, tokens, heads * head], range: [-2, 2]}
  w_qkv: {shape: [heads * head, 3 * heads * head], weights: true}
  b_qkv: {shape: [3 * heads * head], range: [-0.5, 0.5], constant: true}
  w_out: {shape: [heads * head, heads * head], weights: true}
  b_out: {shape: [heads * head], range: [-0.5, 0.5], constant: true}
tasks:
  - id: attention_deit_tiny
    about: DeiT-Tiny's attention, with one projection for queries, keys and values, and no mask.
    sizes: {tokens: 197, heads: 3, head: 64}
    other_shapes:
      - {batch: 2, tokens: 13, heads: 3, head: 10}
      - {tokens: 35, heads: 1, head: 7}
  - id: attention_mobilevit_s
    about: The attention of MobileViT-S's first stage, for an image of 256 x 256. Each pixel of a 2 x 2 patch is a
      sequence.
    sizes: {batch: 4, tokens: 256, heads: 4, head: 36}
    other_shapes:
      - {batch: 3, tokens: 9, heads: 2, head: 9}
      - {batch: 1, tokens: 1, heads: 5, head: 6}
