#include "ops/activation.plans.h"
#include "ops/elementwise.h"

namespace hostnpu::ops {

Plan threshold_backward(const Tensor& grad_output, const Tensor& self, const Scalar& threshold,
                        const Tensor& grad_input) {
  const DType common = common_type(grad_output, self);
  require_fits("threshold", threshold, kernels::compute_type(common));
  return map<"threshold_backward">(common, grad_input, grad_output, self, threshold);
}

Plan gelu_v2(const Tensor& self, int64_t approximate, const Tensor& out) {
  if (approximate == 1) return gelu(self, out);
  if (approximate != 0) refuse("approximate is ", approximate, ", but must be 0 or 1.");
  return map<"gelu">(self.dtype, out, self);
}

Plan gelu_backward_v2(const Tensor& grad_output, const Tensor& self, std::string_view approximate,
                      const Tensor& grad_input) {
  if (approximate == "tanh") return gelu_backward(grad_output, self, grad_input);
  if (approximate != "none")
    refuse("approximate is '", approximate, "', but must be none or tanh.");
  return map<"gelu_backward">(common_type(grad_output, self), grad_input, grad_output, self);
}

}  // namespace hostnpu::ops
