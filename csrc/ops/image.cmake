operator(acldvppToDtype "Tensor self, DType dtype, bool normalize, out Tensor out"
  "Converts one image between UINT8 and FLOAT, with normalize between 0 to 255 and 0 to 1."
  DOCUMENTED DTYPES UInt8|Float ABSENT_ON 910 310P 310B 950 IMAGES
  RANKS self=3..4 out=3..4 CONTIGUOUS self=UInt8|Float out=UInt8|Float
  ASSUMED "the header, the chips, the scaling, and that out has dtype and not the dtype of self")
