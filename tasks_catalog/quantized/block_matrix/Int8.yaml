format: 2
nodes:
  - real_w = DequantizeLinear(w, w_scale, axis=0, block_size=block)
  - y = MatMul(x, real_w)
sizes: {batch: 1}
inputs:
  x:
    shape: [batch, rows, depth]
    range: [-2, 2]
    edges:
      - {values: [0]}  # A kernel that rounds x has no range to divide by.
  w: {shape: [depth, columns], dtype: int8, weights: true}
  w_scale: {shape: [depth / block, columns], range: [0.0003, 0.0009], constant: true}
tasks:
  - id: int8_prefill_down
    about: SmolLM2-135M's down projection on a prompt of 64 tokens, with int8 weights in blocks of 64.
    sizes: {rows: 64, depth: 1536, columns: 576, block: 64}
    other_shapes:
      - {batch: 2, rows: 7, depth: 192, columns: 19, inputs: {x: {range: [-30, 20]}}}
      - {rows: 1, columns: 50}
  - id: int8_prefill_key
    about: Qwen2.5-0.5B's key projection on a prompt of 128 tokens, with int8 weights in blocks of 32.
    sizes: {rows: 128, depth: 896, columns: 128, block: 32}
    other_shapes:
      - {rows: 13, depth: 96, columns: 35, inputs: {x: {range: [-20, 30]}}}
      - {rows: 3, depth: 32, columns: 70}
  - id: int8_decode_query
    about: SmolLM2-135M's query projection on one token, with int8 weights in blocks of 32.
    sizes: {rows: 1, depth: 576, columns: 576, block: 32}
    other_shapes:
      - {depth: 160, columns: 37, inputs: {x: {range: [-30, 20]}}}
      - {batch: 3, depth: 32, columns: 10}
  - id: int8_decode_down
    about: Qwen2.5-0.5B's down projection on one token, with int8 weights in blocks of 64.
    sizes: {rows: 1, depth: 4864, columns: 896, block: 64}
    other_shapes:
      - {depth: 320, columns: 67, inputs: {x: {range: [-20, 30]}}}
      - {rows: 2, depth: 64, columns: 22, inputs: {x: {range: [-0.02, 0.03]}}}
