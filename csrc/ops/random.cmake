set(bits ASSUMED "the header and the numbers drawn")

operator(aclnnInplaceNormal "out Tensor self, float mean, float std, int64_t seed, int64_t offset"
  "Fills self from a normal distribution. Each pair of seed and offset gives a sequence of its own."
  HEADER normal DTYPES Floats ${bits})

operator(aclnnInplaceUniform "out Tensor self, double from, double to, int64_t seed, int64_t offset"
  "Fills self uniformly from [from, to). Each pair of seed and offset gives a sequence of its own."
  HEADER uniform DTYPES Floats ${bits})

operator(aclnnDropoutGenMaskV2
  "IntArray shape, double p, int64_t seed, int64_t offset, DType pDataType, out Tensor mask: UInt8"
  "Draws a bit for each of the n elements of shape, least significant first: 0 (dropped) with probability p. mask has ceil(n / 128) * 16 bytes."
  HEADER dropout_gen_mask DTYPES Floats|Double
  ASSUMED "the header, the numbers drawn and the order of the bits")

operator(aclnnDropoutDoMask "Tensor self, Tensor mask: UInt8|Bool, double p, out Tensor out"
  "out = self * mask / (1 - p). mask is DropoutGenMaskV2's, or BOOL in the shape of self."
  DTYPES Floats|Double|Bool ASSUMED "the header, the order of the bits, and BOOL tensors")
