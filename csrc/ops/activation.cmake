set(header_assumed ASSUMED "the header")

set(to_floating "Tensor self: Bool|Integers|Floats, out Tensor out")
operator(aclnnSin ${to_floating} "out = sin(self)." DTYPES Floats FORMULA "sin(self)" FLOATING)
operator(aclnnCos ${to_floating} "out = cos(self)." DTYPES Floats FORMULA "cos(self)" FLOATING)
operator(aclnnTanh ${to_floating} "out = tanh(self)." DTYPES Floats FORMULA "tanh(self)" FLOATING)
operator(aclnnLog ${to_floating} "out = log(self)." DTYPES Floats ASSUMED "the header and signature"
  FORMULA "log(self)" FLOATING)
operator(aclnnTanhBackward "Tensor gradOutput, Tensor output, out Tensor gradInput"
  "The gradient of Tanh, from its result." DTYPES Floats|Double ${header_assumed}
  FORMULA "tanh_backward(gradOutput, output)")

operator(aclnnRelu "Tensor self, out Tensor out" "out = max(self, 0)." DTYPES Real
  FORMULA "relu(self)")
operator(aclnnThresholdBackward
  "Tensor gradOutput, Tensor self, Scalar threshold, out Tensor gradInput"
  "gradInput is 0 where self <= threshold, and gradOutput elsewhere." DTYPES Real
  ${header_assumed})

set(backward "Tensor gradOutput, Tensor self, out Tensor gradInput")
operator(aclnnSilu "Tensor self, out Tensor out" "out = self * sigmoid(self)." DTYPES Floats
  FORMULA "silu(self)")
operator(aclnnSiluBackward ${backward} "The gradient of Silu." DTYPES Floats ${header_assumed}
  FORMULA "silu_backward(gradOutput, self)")

operator(aclnnGelu "Tensor self, out Tensor out" "GELU in its tanh form." DTYPES Floats
  ASSUMED "the form" FORMULA "gelu_tanh(self)")
operator(aclnnGeluBackward ${backward} "The gradient of Gelu." DTYPES Floats
  ASSUMED "the header and the form" FORMULA "gelu_tanh_backward(gradOutput, self)")
operator(aclnnGeluV2 "Tensor self, int64_t approximate, out Tensor out"
  "GELU in its erf form if approximate is 0, and its tanh form if 1." DTYPES Floats
  ${header_assumed})
operator(aclnnGeluBackwardV2
  "Tensor gradOutput, Tensor self, String approximate, out Tensor gradInput"
  "The gradient of GeluV2, where approximate is \"none\" or \"tanh\"." DTYPES Floats
  ${header_assumed})
