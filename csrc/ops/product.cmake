# cubeMathType lets a card narrow float32 operands. It is checked, but nothing is narrowed here.
set(plain "Tensor self, Tensor mat2, out Tensor out, int8_t cubeMathType")
operator(aclnnMm ${plain} "out = self @ mat2, for matrices." DTYPES Floats
  RANKS self=2 mat2=2 out=2)
operator(aclnnBatchMatMul ${plain} "out = self @ mat2, for batches of matrices. A batch of 1 repeats."
  HEADER batch_matmul DTYPES Floats RANKS self=3 mat2=3 out=3)
operator(aclnnMatmul ${plain} "out = self @ mat2, by NumPy's rules for vectors and batches."
  DTYPES Floats RANKS self=1..8 mat2=1..8)
operator(aclnnAddmm
  "Tensor self, Tensor mat1, Tensor mat2, Scalar beta, Scalar alpha, out Tensor out,
   int8_t cubeMathType"
  "out = beta * self + alpha * mat1 @ mat2. With a beta of 0, self is not read." DTYPES Floats
  RANKS self=0..2 mat1=2 mat2=2 out=2 ASSUMED "the header")
