operator: Einsum
tasks:
  - {id: swapped, attributes: {equation: "ij,jk->ki"}, inputs: {a: [21, 13], b: [13, 19]}}
  - {id: heads_inside, attributes: {equation: "bhqk,bkhd->bqhd"}, inputs: {a: [2, 3, 9, 11], b: [2, 11, 3, 20]}}
  - {id: batch_last, attributes: {equation: "ijb,jkb->ikb"}, inputs: {a: [4, 5, 7], b: [5, 3, 7]}}
  - {id: broadcast, attributes: {equation: "...ij, ...jk -> ...ik"}, inputs: {a: [2, 1, 7, 9], b: [1, 3, 9, 11]}}
  - {id: implied_result, attributes: {equation: "cb,ba"}, inputs: {a: [10, 9], b: [9, 17]}}
  - {id: summed_on_one_side, attributes: {equation: "ijx,jk->ik"}, inputs: {a: [7, 9, 3], b: [9, 17]}}
  - {id: three, attributes: {equation: "bn,anm,bm->ba"}, inputs: {a: [9, 11], b: [5, 11, 13], c: [9, 13]}}
  - {id: diagonal, attributes: {equation: "bii->bi"}, inputs: {a: [3, 9, 9]}}
  - {id: transpose, attributes: {equation: "abc->cab"}, inputs: {a: [5, 9, 11]}}
  - {id: total, attributes: {equation: "ij->"}, inputs: {a: {shape: [9, 11], range: [0, 1]}}}
