#include <ATen/ops/cos_meta.h>
#include <ATen/ops/elu_meta.h>
#include <ATen/ops/exp_meta.h>
#include <ATen/ops/gelu_backward_meta.h>
#include <ATen/ops/gelu_meta.h>
#include <ATen/ops/hardsigmoid_meta.h>
#include <ATen/ops/leaky_relu_meta.h>
#include <ATen/ops/log_meta.h>
#include <ATen/ops/sigmoid_meta.h>
#include <ATen/ops/sign_meta.h>
#include <ATen/ops/silu_backward_meta.h>
#include <ATen/ops/silu_meta.h>
#include <ATen/ops/sin_meta.h>
#include <ATen/ops/softplus_meta.h>
#include <ATen/ops/tanh_backward_meta.h>
#include <ATen/ops/tanh_meta.h>
#include <ATen/ops/threshold_backward_meta.h>
#include <ATen/ops/threshold_meta.h>

#include "aclnnop/aclnn_cos.h"
#include "aclnnop/aclnn_elu.h"
#include "aclnnop/aclnn_exp.h"
#include "aclnnop/aclnn_gelu_backward_v2.h"
#include "aclnnop/aclnn_gelu_v2.h"
#include "aclnnop/aclnn_hardsigmoid.h"
#include "aclnnop/aclnn_hardswish.h"
#include "aclnnop/aclnn_leaky_relu.h"
#include "aclnnop/aclnn_log.h"
#include "aclnnop/aclnn_relu.h"
#include "aclnnop/aclnn_sigmoid.h"
#include "aclnnop/aclnn_sign.h"
#include "aclnnop/aclnn_silu.h"
#include "aclnnop/aclnn_silu_backward.h"
#include "aclnnop/aclnn_sin.h"
#include "aclnnop/aclnn_softplus.h"
#include "aclnnop/aclnn_tanh.h"
#include "aclnnop/aclnn_tanh_backward.h"
#include "aclnnop/aclnn_threshold.h"
#include "aclnnop/aclnn_threshold_backward.h"
#include "torch/aclnn/elementwise.h"

namespace hostnpu::backend {
namespace {

using at::Tensor;
using namespace at::meta;

void threshold_backward(const Iterator& op, const Outputs& out, const Tensor& grad,
                        const Tensor& self, const c10::Scalar& threshold) {
  launch(ACLNN(ThresholdBackward), *operand(op, grad), *operand(op, self), threshold, out[0]);
}

void gelu(const Iterator& /*op*/, const Outputs& out, const Tensor& self,
          std::string_view approximate) {
  TORCH_CHECK(approximate == "none" || approximate == "tanh",
              "approximate argument must be either none or tanh.");
  launch(ACLNN(GeluV2), self, approximate == "tanh", out[0]);
}

void gelu_backward(const Iterator& op, const Outputs& out, const Tensor& grad, const Tensor& self,
                   std::string_view approximate) {
  launch(ACLNN(GeluBackwardV2), *operand(op, grad), *operand(op, self),
         std::string(approximate).c_str(), out[0]);
}

// For an operator that takes a tensor and then scalars.
template <class Meta, class... Scalars, class Aclnn>
void with_scalars(const Forms& forms, Aclnn aclnn) {
  structured<Meta>(forms, [aclnn](const Iterator& /*op*/, const Outputs& out, const Tensor& self,
                                  const Scalars&... scalars) {
    // PyTorch refuses a scalar that the dtype cannot hold.
    const auto fits = [](const c10::Scalar& x) {
      return !x.isComplex() && !(std::abs(x.toDouble()) > 6e4);
    };
    if (!self.is_floating_point() || !(fits(scalars) && ...)) throw NotNative();
    launch(aclnn, self, scalars..., out[0]);
  });
}

const Registration kActivation([] {
  using c10::Scalar;
  elementwise<structured_exp>({"exp", "exp_", "exp.out"}, ACLNN(Exp));
  elementwise<structured_sigmoid>({"sigmoid", "sigmoid_", "sigmoid.out"}, ACLNN(Sigmoid));
  elementwise<structured_sign>({"sign", "sign_", "sign.out"}, ACLNN(Sign));
  elementwise<structured_hardsigmoid>({"hardsigmoid", "hardsigmoid_", "hardsigmoid.out"},
                                      ACLNN(Hardsigmoid));
  elementwise({"hardswish", "hardswish_", "hardswish.out"}, ACLNN(Hardswish));
  with_scalars<structured_elu, Scalar, Scalar, Scalar>({"elu", "elu_", "elu.out"}, ACLNN(Elu));
  with_scalars<structured_leaky_relu, Scalar>({"leaky_relu", "leaky_relu_", "leaky_relu.out"},
                                              ACLNN(LeakyRelu));
  with_scalars<structured_softplus, Scalar, Scalar>({"softplus", nullptr, "softplus.out"},
                                                    ACLNN(Softplus));
  with_scalars<structured_threshold, Scalar, Scalar>({"threshold", "threshold_", "threshold.out"},
                                                     ACLNN(Threshold));
  elementwise<structured_sin>({"sin", "sin_", "sin.out"}, ACLNN(Sin));
  elementwise<structured_cos>({"cos", "cos_", "cos.out"}, ACLNN(Cos));
  elementwise<structured_log>({"log", "log_", "log.out"}, ACLNN(Log));
  elementwise<structured_tanh>({"tanh", "tanh_", "tanh.out"}, ACLNN(Tanh));
  elementwise<structured_tanh_backward>({"tanh_backward", nullptr, "tanh_backward.grad_input"},
                                        ACLNN(TanhBackward));
  elementwise({"relu", "relu_", nullptr}, ACLNN(Relu));
  structured<structured_threshold_backward>(
      {"threshold_backward", nullptr, "threshold_backward.grad_input"}, threshold_backward);
  elementwise<structured_silu>({"silu", "silu_", "silu.out"}, ACLNN(Silu));
  elementwise<structured_silu_backward>({"silu_backward", nullptr, "silu_backward.grad_input"},
                                        ACLNN(SiluBackward));
  structured<structured_gelu>({"gelu", "gelu_", "gelu.out"}, gelu);
  structured<structured_gelu_backward>({"gelu_backward", nullptr, "gelu_backward.grad_input"},
                                       gelu_backward);
});

}  // namespace
}  // namespace hostnpu::backend
