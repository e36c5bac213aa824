set(any DTYPES Base|Wide|BFloat16|Float8)

operator(aclnnCat "TensorList tensors, int64_t dim, out Tensor out"
  "Joins the tensors along the axis dim, skipping any of shape [0]." ${any})

operator(aclnnStack "TensorList tensors, int64_t dim, out Tensor out"
  "Joins tensors of one shape along a new axis dim." ${any} ASSUMED "the header")

operator(aclnnConstantPadNd "Tensor self, IntArray pad, Scalar value, out Tensor out"
  "Surrounds self with value. pad holds (before, after) pairs from the last axis on; a negative one crops."
  DTYPES Base|Wide|BFloat16)

operator(aclnnTriu "Tensor self, int64_t diagonal, out Tensor out"
  "Copies the matrices in self with zeros below the diagonal. out may be self."
  ${any} RANKS self=2..8)

operator(aclnnTril "Tensor self, int64_t diagonal, out Tensor out"
  "Copies the matrices in self with zeros above the diagonal. out may be self."
  ${any} RANKS self=2..8 ASSUMED "the header and the parameters")

operator(aclnnArange "Scalar start: Bool|Real, Scalar end: Bool|Real, Scalar step: Bool|Real, out Tensor out"
  "out[i] = start + i * step, for as many elements as out has." DTYPES Real)
