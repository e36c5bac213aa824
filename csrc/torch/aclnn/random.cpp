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

template <class Operator>
Tensor draw(const Operator& op, const Tensor& self, double first, double second,
            const std::optional<at::Generator>& generator) {
  at::assert_no_internal_overlap(self);
  const RandomState state = next_random_state(generator, self.device().index(), kOffsetStep);
  launch(op, self, first, second, state.seed, state.offset);
  return self;
}

Tensor normal(const Tensor& self, double mean, double deviation,
              const std::optional<at::Generator>& generator) {
  TORCH_CHECK(deviation >= 0, "normal expects std >= 0.0, but found std ", deviation);
  return draw(ACLNN(InplaceNormal), self, mean, deviation, generator);
}

Tensor uniform(const Tensor& self, double from, double to,
               const std::optional<at::Generator>& generator) {
  TORCH_CHECK(from <= to, "uniform_ expects to return a [from, to) range, but found from=", from,
              " > to=", to);
  return draw(ACLNN(InplaceUniform), self, from, to, generator);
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
  const RandomState state = next_random_state({}, device, kOffsetStep);
  launch(ACLNN(DropoutGenMaskV2), shape, p, state.seed, state.offset, dtype, mask);
  return mask;
}

}  // namespace hostnpu::backend
