set(sign_bits DOCUMENTED DTYPES Float|Float16 ABSENT_ON 910 310B RANKS self=1 out=2
  ASSUMED "the header, the 950, and that the bits are those of the graph operator of this name")

operator(aclnnSignBitsUnpack "Tensor self: UInt8, int64_t size, DType dtype, out Tensor out"
  "Expands each bit of self, lowest first, to +1 if it is set and else to -1, in size rows."
  ${sign_bits})

operator(aclnnSignBitsPack "Tensor self, int64_t size, out Tensor out: UInt8"
  "Packs one bit for each element of self, lowest first and 0 if it is negative, in size rows."
  ${sign_bits})
