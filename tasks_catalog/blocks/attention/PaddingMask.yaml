format: 2
nodes:
  - query_product = MatMul(x, w_q)
  - query = Add(b_q, query_product)
  - key = MatMul(x, w_k)  # Softmax cancels the keys' bias, so no answer could show whether it was added.
  - value_product = MatMul(x, w_v)
  - value = Add(b_v, value_product)
  - q_split = Reshape(query, [batch, tokens, heads, head])
  - q = Transpose(q_split, perm=[0, 2, 1, 3])
  - k_split = Reshape(key, [batch, tokens, heads, head])
  - k = Transpose(k_split, perm=[0, 2, 3, 1])
  - v_split = Reshape(value, [batch, tokens, heads, head])
  - v = Transpose(v_split, perm=[0, 2, 1, 3])
  - products = MatMul(q, k)
  - scores = Div(products, sqrt(head))
  - masked = Add(scores, mask)
  - shares = Softmax(masked, axis=-1)
  - mixed = MatMul(shares, v)
  - by_token = Transpose(mixed, perm=[0, 2, 1, 3])
  - merged = Reshape(by_token, [batch, tokens, heads * head])
  - y_product = MatMul(merged, w_out)
  - y = Add(b_out, y_product)
sizes: {batch: 1}
inputs:
  x: {shape: [batch, tokens, heads * head], range: [-2, 2]}
  mask: {shape: [batch, 1, 1, tokens], values: [0, 0, 0, 0, -10000]}
  w_q: {shape: [heads * head, heads * head], weights: true}
  b_q: {shape: [heads * head], range: [-0.5, 0.5], constant: true}
  w_k: {shape: [heads * head, heads * head], weights: true}
  w_v: {shape: [heads * head, heads * head], weights: true}
  b_v: {shape: [heads * head], range: [-0.5, 0.5], constant: true}
  w_out: {shape: [heads * head, heads * head], weights: true}
  b_out: {shape: [heads * head], range: [-0.5, 0.5], constant: true}
tasks:
  - id: attention_minilm_masked
    about: The attention of all-MiniLM-L6-v2 on 128 tokens, with a mask that hides a fifth of the keys.
    sizes: {tokens: 128, heads: 12, head: 32}
    other_shapes:
      - {batch: 2, tokens: 17, heads: 3, head: 10}
      - {tokens: 35, heads: 1, head: 7}
