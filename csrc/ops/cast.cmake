operator(aclnnCast "Tensor self, DType dtype, out Tensor out"
  "Writes each element of self, converted to dtype, to out."
  DOCUMENTED DTYPES Base|Wide|BFloat16 ABSENT_ON 310B
  CONTIGUOUS self=Bool|Complex|Complex32|Float4)

operator(aclnnInplaceCopy "out Tensor selfRef, Tensor src"
  "Broadcasts src into selfRef, converting the dtype as Cast does."
  HEADER copy DOCUMENTED DTYPES Base|Wide|BFloat16)
