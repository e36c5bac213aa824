set(header_assumed ASSUMED "the header")

set(mul HEADER mul DOCUMENTED DTYPES Base|BFloat16)
operator(aclnnMul "Tensor self, Tensor other, out Tensor out" "out = self * other." ${mul})
operator(aclnnInplaceMul "inout Tensor selfRef, Tensor other" "selfRef *= other." ${mul})
operator(aclnnMuls "Tensor self, Scalar other, out Tensor out" "out = self * other."
  ${mul} ABSENT_ON 310B FORMULA "mul(self, other)")
operator(aclnnInplaceMuls "inout Tensor selfRef, Scalar other" "selfRef *= other."
  ${mul} ABSENT_ON 310B FORMULA "mul(selfRef, other)")

set(add HEADER add DTYPES Base|BFloat16)
operator(aclnnAdd "Tensor self, Tensor other, Scalar alpha, out Tensor out"
  "out = self + alpha * other." ${add})
operator(aclnnAdds "Tensor self, Scalar other, Scalar alpha, out Tensor out"
  "out = self + alpha * other." ${add} ${header_assumed})
operator(aclnnInplaceAdd "inout Tensor self, Tensor other, Scalar alpha"
  "self += alpha * other." ${add})
operator(aclnnInplaceAdds "inout Tensor self, Scalar other, Scalar alpha"
  "self += alpha * other." ${add})

set(sub HEADER sub DTYPES Real|Complex)
operator(aclnnSub "Tensor self, Tensor other, Scalar alpha, out Tensor out"
  "out = self - alpha * other." ${sub})
operator(aclnnSubs "Tensor self, Scalar other, Scalar alpha, out Tensor out"
  "out = self - alpha * other." ${sub} ${header_assumed})
operator(aclnnRsubs "Tensor self, Scalar other, Scalar alpha, out Tensor out"
  "out = other - alpha * self." HEADER rsub DTYPES Real|Complex ${header_assumed})

operator(aclnnDiv "Tensor self, Tensor other, out Tensor out: Floats|Double"
  "out = self / other, with no rounding to an integer." DTYPES Bool|Real
  FORMULA "div(self, other)" FLOATING)
operator(aclnnDivs "Tensor self, Scalar other, out Tensor out: Floats|Double"
  "out = self / other, with no rounding to an integer." HEADER div DTYPES Bool|Real
  ${header_assumed} FORMULA "div(self, other)" FLOATING)

operator(aclnnNeg "Tensor self, out Tensor out" "out = -self." DTYPES Real|Complex
  FORMULA "neg(self)")
operator(aclnnAbs "Tensor self, out Tensor out" "out = |self|." DTYPES Real FORMULA "abs(self)"
  ASSUMED "the header and signature")

set(to_floating "Tensor self, out Tensor out: Floats|Double")
operator(aclnnReciprocal ${to_floating} "out = 1 / self." DTYPES Bool|Real ${header_assumed}
  FORMULA "reciprocal(self)" FLOATING)
operator(aclnnSqrt ${to_floating} "out = sqrt(self)." DTYPES Bool|Real
  FORMULA "sqrt(self)" FLOATING)
operator(aclnnRsqrt ${to_floating} "out = 1 / sqrt(self)." DTYPES Bool|Real ${header_assumed}
  FORMULA "rsqrt(self)" FLOATING)

operator(aclnnPowTensorScalar "Tensor self, Scalar exponent, out Tensor out"
  "out = self ** exponent." HEADER pow DTYPES Floats|Double ${header_assumed})
operator(aclnnPowScalarTensor "Scalar self, Tensor exponent: Real, out Tensor out"
  "out = self ** exponent." HEADER pow DTYPES Floats|Double)

operator(aclnnInplaceAddcmul "inout Tensor self, Tensor tensor1, Tensor tensor2, Scalar value"
  "self += value * tensor1 * tensor2." HEADER addcmul DTYPES Real ${header_assumed})
operator(aclnnInplaceAddcdiv "inout Tensor self, Tensor tensor1, Tensor tensor2, Scalar value"
  "self += value * tensor1 / tensor2." HEADER addcdiv DTYPES Floats|Double)
operator(aclnnInplaceLerps "inout Tensor self, Tensor end, Scalar weight"
  "self += weight * (end - self)." HEADER lerp_scalar DTYPES Floats|Double ${header_assumed})
