#include "kernels/sign_bits.h"

#include "ops/checks.h"
#include "ops/sign_bits.plans.h"

namespace hostnpu::ops {
namespace {

// `out` must hold `count` elements in `size` rows.
Plan plan_rows(const kernels::SignBitsKernel* kernel, const Tensor& self, int64_t size,
               int64_t count, const Tensor& out) {
  if (size <= 0 || count % size != 0) {
    refuse("size is ", size, ", but must be positive and divide ", count,
           ", the number of elements that self of shape ", self.shape, " gives.");
  }
  require_shape(out, {size, count / size});
  Plan plan;
  const Tensor source = plan.contiguous(self, self.dtype);
  const Tensor target = plan.contiguous_output(out, out.dtype);
  plan.then([=](const Memory& memory) { (*kernel)(memory(target), memory(source)); });
  return plan;
}

}  // namespace

Plan sign_bits_unpack(const Tensor& self, int64_t size, DType dtype, const Tensor& out) {
  require_dtype(out, dtype);
  return plan_rows(&kernels::unpack_signs, self, size, 8 * self.numel(), out);
}

Plan sign_bits_pack(const Tensor& self, int64_t size, const Tensor& out) {
  return plan_rows(&kernels::pack_signs, self, size, (self.numel() + 7) / 8, out);
}

}  // namespace hostnpu::ops
