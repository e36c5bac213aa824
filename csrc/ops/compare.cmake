set(header_assumed ASSUMED "the header")
set(all_assumed ASSUMED "the name, header and signature, from its siblings")

set(tensors "Tensor self, Tensor other, out Tensor out")
set(scalar "Tensor self, Scalar other, out Tensor out")
operator(aclnnEqTensor ${tensors} "out = self == other." DTYPES Base|BFloat16
  FORMULA "eq(self, other)" PREDICATE)
operator(aclnnEqScalar ${scalar} "out = self == other." DTYPES Base|BFloat16 ${header_assumed}
  FORMULA "eq(self, other)" PREDICATE)
operator(aclnnNeTensor ${tensors} "out = self != other." DTYPES Base|BFloat16 ${header_assumed}
  FORMULA "ne(self, other)" PREDICATE)
operator(aclnnNeScalar ${scalar} "out = self != other." DTYPES Base|BFloat16 ${all_assumed}
  FORMULA "ne(self, other)" PREDICATE)

set(scalar "Tensor self, Scalar other: Bool|Real, out Tensor out")
operator(aclnnLtTensor ${tensors} "out = self < other." DTYPES Bool|Real ${all_assumed}
  FORMULA "lt(self, other)" PREDICATE)
operator(aclnnLtScalar ${scalar} "out = self < other." DTYPES Bool|Real ${header_assumed}
  FORMULA "lt(self, other)" PREDICATE)
operator(aclnnLeTensor ${tensors} "out = self <= other." DTYPES Bool|Real ${header_assumed}
  FORMULA "le(self, other)" PREDICATE)
operator(aclnnLeScalar ${scalar} "out = self <= other." DTYPES Bool|Real ${all_assumed}
  FORMULA "le(self, other)" PREDICATE)
operator(aclnnGtTensor ${tensors} "out = self > other." DTYPES Bool|Real ${all_assumed}
  FORMULA "lt(other, self)" PREDICATE)
operator(aclnnGtScalar ${scalar} "out = self > other." DTYPES Bool|Real
  ASSUMED "the header and signature" FORMULA "lt(other, self)" PREDICATE)
operator(aclnnGeTensor ${tensors} "out = self >= other." DTYPES Bool|Real ${all_assumed}
  FORMULA "le(other, self)" PREDICATE)
operator(aclnnGeScalar ${scalar} "out = self >= other." DTYPES Bool|Real ${header_assumed}
  FORMULA "le(other, self)" PREDICATE)

set(bitwise DTYPES Bool|Integers ${header_assumed})
operator(aclnnBitwiseAndTensor ${tensors} "out = self & other." ${bitwise}
  FORMULA "and(self, other)")
operator(aclnnBitwiseOrTensor ${tensors} "out = self | other." ${bitwise} FORMULA "or(self, other)")
operator(aclnnBitwiseNot "Tensor self, out Tensor out" "out = ~self." ${bitwise})
operator(aclnnLogicalNot "Tensor self, out Tensor out" "out = self == 0." DTYPES Base|BFloat16)

operator(aclnnSWhere "Tensor condition: Bool|UInt8, Tensor self, Tensor other, out Tensor out"
  "out is self where condition holds, and other elsewhere." DTYPES Base|BFloat16
  ${header_assumed})
operator(aclnnInplaceMaskedFillScalar "inout Tensor self, Tensor mask: Bool, Scalar value"
  "Sets self to value where mask holds." HEADER masked_fill_scalar DTYPES Base|BFloat16)
operator(aclnnClamp "Tensor self, Scalar? min, Scalar? max, out Tensor out"
  "Limits self to [min, max]. Bounds that overflow the result's dtype take the host route."
  DTYPES Real)
