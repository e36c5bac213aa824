set(any DTYPES Base|Wide|BFloat16|Float8)

operator(aclnnEmbedding "Tensor weight, Tensor indices: Index, out Tensor out"
  "Looks up the row of weight that each of indices names." ${any} RANKS weight=2)

operator(aclnnEmbeddingDenseBackward
  "Tensor gradOutput, Tensor indices: Index, int64_t numWeights, int64_t paddingIdx,
   bool scaleGradByFreq, out Tensor out"
  "Sums the rows of gradOutput into the rows of out that indices names, except row paddingIdx."
  DTYPES Floats|Double RANKS gradOutput=1..8 out=2 ASSUMED "the header")

operator(aclnnGather "Tensor self, int64_t dim, Tensor index: Index, out Tensor out"
  "Reads self at each position of index, with the value there as the coordinate on the axis dim."
  ${any} ASSUMED "the header")

operator(aclnnIndex "Tensor self, TensorList indices: Index, out Tensor out"
  "out = self[indices], as in NumPy. A tensor of shape [0] leaves its axis whole. From PyTorch, masks take the host route."
  ${any} ASSUMED "the header")
