set(labelled "Tensor self, Tensor target: Index|UInt8, Tensor weight, int64_t reduction,
  int64_t ignoreIndex")

operator(aclnnNLLLoss "${labelled}, out Tensor out, out Tensor totalWeight"
  "-weight[c] * self[i, c] for each label c = target[i]; reduction is 0 none, 1 mean or 2 sum."
  DTYPES Floats|Double ASSUMED "the header")
operator(aclnnNLLLossBackward
  "Tensor gradOutput, ${labelled}, Tensor totalWeight, out Tensor gradInput"
  "The gradient of NLLLoss."
  DTYPES Floats|Double ASSUMED "the header")
