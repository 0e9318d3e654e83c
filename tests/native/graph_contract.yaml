format: 2
nodes:
  - turned = Transpose(x, perm=[1, 0])
  - capped = Clip(turned, omitted, top)
  - y = LeakyRelu(capped, alpha=0.25)
inputs:
  x: {shape: [3, 5], range: [-2, 2]}
  top: {data: 1.5}
tasks:
  - id: graph_contract
