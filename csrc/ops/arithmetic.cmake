set(mul HEADER mul DOCUMENTED DTYPES Base|BFloat16)
operator(aclnnMul "Tensor self, Tensor other, out Tensor out" "out = self * other." ${mul})
operator(aclnnInplaceMul "inout Tensor selfRef, Tensor other" "selfRef *= other." ${mul})
operator(aclnnMuls "Tensor self, Scalar other, out Tensor out" "out = self * other."
  ${mul} ABSENT_ON 310B)
operator(aclnnInplaceMuls "inout Tensor selfRef, Scalar other" "selfRef *= other."
  ${mul} ABSENT_ON 310B)

operator(aclnnNeg "Tensor self, out Tensor out" "out = -self." DTYPES Real|Complex)
