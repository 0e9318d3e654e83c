# Attention over keys that are given transposed, with rows that are wholly masked, and with a causal mask. A few
# queries read the keys and values in place, and more pack them.
format: 2
nodes:
  - products = MatMul(q, k)
  - scores = Add(products, mask)
  - shares = Softmax(scores, axis=-1)
  - missing = IsNaN(shares)
  - guarded = Where(missing, 0.0, shares)
  - y = MatMul(guarded, v)
  - again = MatMul(q, k)
  - future = Trilu(lowest, 1)
  - past = Add(again, future)
  - past_shares = Softmax(past, axis=-1)
  - causal = MatMul(past_shares, v)
outputs: [y, causal]
inputs:
  q: {shape: [1, 2, queries, depth], range: [-0.5, 0.5]}
  k: {shape: [1, 2, depth, keys], range: [-1, 1]}
  v: {shape: [1, 2, keys, width], range: [-2, 2]}
  mask: {shape: [queries, masked], values: [0, 0, 0, -inf]}
  lowest: {shape: [queries, keys], values: [-inf], constant: true}
tasks:
  - id: attending
    sizes: {queries: 53, keys: 59, masked: 1, depth: 35, width: 19}
    other_shapes:
      - {queries: 5, keys: 141, masked: 141, depth: 13, width: 77}
      - {queries: 4, keys: 3, masked: 3, depth: 8, width: 1}
