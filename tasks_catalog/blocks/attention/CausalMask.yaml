format: 2
nodes:
  - query_product = MatMul(x, w_q)
  - query = Add(query_product, b_q)
  - key = MatMul(x, w_k)  # Softmax cancels the keys' bias, so no answer could show whether it was added.
  - value_product = MatMul(x, w_v)
  - value = Add(value_product, b_v)
  - q_split = Reshape(query, [batch, tokens, heads, head])
  - q = Transpose(q_split, perm=[0, 2, 1, 3])
  - k_split = Reshape(key, [batch, tokens, heads, head])
  - k = Transpose(k_split, perm=[0, 2, 1, 3])
  - v_split = Reshape(value, [batch, tokens, heads, head])
  - v = Transpose(v_split, perm=[0, 2, 1, 3])
  - k_turned = Transpose(k, perm=[0, 1, 3, 2])
  - products = MatMul(q, k_turned)
  - scores = Mul(products, 1 / sqrt(head))
  - future = Trilu(lowest, 1)
  - masked = Add(future, scores)
  - shares = Softmax(masked, axis=-1)
  - mixed = MatMul(shares, v)
  - by_token = Transpose(mixed, perm=[0, 2, 1, 3])
  - merged = Reshape(by_token, [batch, tokens, heads * head])
  - y_product = MatMul(merged, w_out)
  - y = Add(y_product, b_out)
sizes: {batch: 1}
inputs:
  x: {shape: [batch, tokens, heads * head], range: [-2, 2]}
  w_q: {shape: [heads * head, heads * head], weights: true}
  b_q: {shape: [heads * head], range: [-0.5, 0.5], constant: true}
  w_k: {shape: [heads * head, heads * head], weights: true}
  w_v: {shape: [heads * head, heads * head], weights: true}
  b_v: {shape: [heads * head], range: [-0.5, 0.5], constant: true}
  w_out: {shape: [heads * head, heads * head], weights: true}
  b_out: {shape: [heads * head], range: [-0.5, 0.5], constant: true}
  lowest: {shape: [tokens, tokens], values: [-3.4e38], constant: true}
tasks:
  - id: attention_clip_text_causal
    about: The attention of CLIP ViT-B/32's text encoder, whose causal mask is a constant.
    sizes: {tokens: 77, heads: 8, head: 64}
    other_shapes:
      - {batch: 2, tokens: 13, heads: 3, head: 10}
      - {tokens: 35, heads: 1, head: 7}
