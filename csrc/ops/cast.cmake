operator(aclnnCast "Tensor self: Base|Wide|BFloat16|Complex32|Float8|Float4, DType dtype, out Tensor out"
  "Writes each element of self, converted to dtype, to out."
  DOCUMENTED DTYPES Base|Wide|BFloat16|Low ABSENT_ON 310B
  CONTIGUOUS self=Bool|Complex|Complex32|Float4 out=Float4
  ASSUMED "the low-precision conversion paths, and the results outside the exact ranges")

operator(aclnnInplaceCopy "out Tensor selfRef, Tensor src"
  "Broadcasts src into selfRef, converting the dtype as Cast does."
  HEADER copy DOCUMENTED DTYPES Base|Wide|BFloat16|Complex32|Float8
  ASSUMED "the dtypes on the 950")
