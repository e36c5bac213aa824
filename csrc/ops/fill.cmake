operator(aclnnInplaceFillScalar "out Tensor selfRef, Scalar value"
  "Sets every element of selfRef to value."
  HEADER fill_scalar DOCUMENTED DTYPES Base|BFloat16 ABSENT_ON 310B)

operator(aclnnInplaceFillTensor "out Tensor selfRef, Tensor value"
  "Sets every element of selfRef to the one element of value."
  HEADER fill_tensor DOCUMENTED DTYPES Base|Wide|BFloat16 RANKS value=0
  ASSUMED "the header, and that it equals InplaceCopy")

operator(aclnnInplaceZero "out Tensor self" "Sets every element of self to 0."
  HEADER zero DTYPES Base|Wide|BFloat16)

operator(aclnnInplaceOne "out Tensor self" "Sets every element of self to 1."
  HEADER one DTYPES Base|Wide|BFloat16 ASSUMED "the header")
