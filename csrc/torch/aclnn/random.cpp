#include <ATen/MemoryOverlap.h>
#include <c10/util/accumulate.h>

#include "aclnnop/aclnn_dropout_do_mask.h"
#include "aclnnop/aclnn_dropout_gen_mask.h"
#include "aclnnop/aclnn_normal.h"
#include "aclnnop/aclnn_one.h"
#include "aclnnop/aclnn_uniform.h"
#include "torch/aclnn/dropout.h"
#include "torch/aclnn/native.h"
#include "torch/device/generator.h"
#include "torch/tensor/factories.h"

namespace hostnpu::backend {
namespace {

using at::Tensor;

template <class Eager, class Captured>
Tensor fill_randomly(const Eager& eager, const Captured& captured, const Tensor& self, double first,
                     double second, const std::optional<at::Generator>& generator) {
  at::assert_no_internal_overlap(self);
  const Draw draw = next_draw(generator, self.device().index(), kOffsetStep);
  if (draw.is_captured()) {
    launch(captured, self, first, second, draw.seed, draw.offset, draw.state.offset);
  } else {
    launch(eager, self, first, second, draw.state.seed, draw.state.offset);
  }
  return self;
}

Tensor normal(const Tensor& self, double mean, double deviation,
              const std::optional<at::Generator>& generator) {
  TORCH_CHECK(deviation >= 0, "normal expects std >= 0.0, but found std ", deviation);
  return fill_randomly(ACLNN(InplaceNormal), ACLNN(InplaceNormalTensor), self, mean, deviation,
                       generator);
}

Tensor uniform(const Tensor& self, double from, double to,
               const std::optional<at::Generator>& generator) {
  TORCH_CHECK(from <= to, "uniform_ expects to return a [from, to) range, but found from=", from,
              " > to=", to);
  return fill_randomly(ACLNN(InplaceUniform), ACLNN(InplaceUniformTensor), self, from, to,
                       generator);
}

Tensor dropout_backward(const Tensor& grad, const Tensor& kept, double scale) {
  const bool from_dropout = kept.scalar_type() == c10::kBool && kept.sizes() == grad.sizes() &&
                            grad.is_floating_point() && scale >= 1 && scale < 1e6;
  if (!from_dropout) return grad.mul(kept).mul(scale);
  Tensor out = empty(grad.sizes(), grad.scalar_type(), grad.device().index());
  launch(ACLNN(DropoutDoMask), grad, kept, 1 - 1 / scale, out);
  return out;
}

// The mask that this returns is bool, as on the CPU, and not the packed one: PyTorch's second and
// forward derivatives multiply by it.
std::tuple<Tensor, Tensor> dropout(const Tensor& self, double p, std::optional<bool> train) {
  const c10::DeviceIndex device = self.device().index();
  const Tensor flat = empty({self.numel()}, c10::kBool, device);
  launch(ACLNN(InplaceOne), flat);
  const Tensor kept = flat.view(self.sizes());
  if (!train.value_or(true)) return {self.clone(), kept};

  const c10::ScalarType dtype = self.is_floating_point() ? self.scalar_type() : c10::kFloat;
  const Tensor mask = dropout_mask(self.sizes(), p, dtype, device);
  launch(ACLNN(DropoutDoMask), flat, mask, p, flat);
  try {
    if (!self.is_floating_point()) throw NotNative();
    Tensor out = empty(self.sizes(), dtype, device);
    launch(ACLNN(DropoutDoMask), self, mask, p, out);
    return {out, kept};
  } catch (const NotNative&) {
    // Not the host route: this operator has no generator argument, so it would use the CPU's.
    return {self.mul(kept).mul_(p == 1 ? 0 : 1 / (1 - p)), kept};
  }
}

const Registration kRandom([] {
  native("normal_", normal);
  native("uniform_", uniform);
  native("native_dropout", dropout);
  native("native_dropout_backward", dropout_backward);
});

}  // namespace

at::Tensor dropout_mask(c10::IntArrayRef shape, double p, c10::ScalarType dtype,
                        c10::DeviceIndex device) {
  Tensor mask = empty({(c10::multiply_integers(shape) + 127) / 128 * 16}, c10::kByte, device);
  const Draw draw = next_draw({}, device, kOffsetStep);
  if (draw.is_captured()) {
    launch(ACLNN(DropoutGenMaskV2Tensor), shape, p, draw.seed, draw.offset, draw.state.offset,
           dtype, mask);
  } else {
    launch(ACLNN(DropoutGenMaskV2), shape, p, draw.state.seed, draw.state.offset, dtype, mask);
  }
  return mask;
}

}  // namespace hostnpu::backend
