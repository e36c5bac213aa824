set(axes "IntArray dims, bool keepDim")

operator(aclnnReduceSum "Tensor self, ${axes}, DType dtype, out Tensor out"
  "The sum of self, converted to dtype, over dims, or over every axis if dims is empty."
  DTYPES Real|Bool)
operator(aclnnMean "Tensor self: Real|Bool, ${axes}, DType dtype, out Tensor out"
  "The mean of self over dims, or over every axis if dims is empty."
  DTYPES Floats|Double)
operator(aclnnMax "Tensor self, out Tensor out"
  "The largest element of self, or NaN if it has one."
  DTYPES Real|Bool ASSUMED "the header")
operator(aclnnAll "Tensor self, ${axes}, out Tensor out: Bool|UInt8"
  "Whether no element of self is zero over dims, or over every axis if dims is empty."
  DTYPES Real|Bool ASSUMED "the header")
operator(aclnnAny "Tensor self, ${axes}, out Tensor out: Bool|UInt8"
  "Whether some element of self is not zero over dims, or over every axis if dims is empty."
  DTYPES Real|Bool ASSUMED "the header")
operator(aclnnArgMax "Tensor self, int64_t dim, bool keepDim, out Tensor out: Index"
  "The position along dim of the first largest element of self, or of its first NaN."
  HEADER argmax DTYPES Real)
operator(aclnnCumsum "Tensor self, int64_t dim, DType dtype: Real, out Tensor out: Real"
  "The running sum of self, converted to dtype, along dim."
  DTYPES Real|Bool)
operator(aclnnLinalgVectorNorm "Tensor self, Scalar ord: Real, ${axes}, DType dtype, out Tensor out"
  "The vector norm of order ord over dims, or over every axis if dims is empty."
  DTYPES Floats|Double ASSUMED "the header")
