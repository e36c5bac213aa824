#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/scalar_tensor.h>

#include "aclnnop/aclnn_fill_scalar.h"
#include "aclnnop/aclnn_fill_tensor.h"
#include "aclnnop/aclnn_one.h"
#include "aclnnop/aclnn_zero.h"
#include "torch/aclnn/copy.h"
#include "torch/aclnn/native.h"

namespace hostnpu::backend {
namespace {

at::Tensor fill_scalar(const at::Tensor& self, const c10::Scalar& value) {
  static const bool has_fill = chip_has("aclnnInplaceFillScalar");
  if (has_fill) {
    launch(ACLNN(InplaceFillScalar), self, value);
  } else {
    const at::Tensor on_host = at::scalar_tensor(value, self.scalar_type());
    launch(ACLNN(InplaceFillTensor), self, converted(on_host, self.scalar_type(), self.device()));
  }
  return self;
}

at::Tensor fill_tensor(const at::Tensor& self, const at::Tensor& value) {
  TORCH_CHECK(value.dim() == 0, "fill_ only supports 0-dimension value tensor but got tensor with ",
              value.dim(), " dimensions.");
  if (value.is_cpu()) return fill_scalar(self, value.item());
  launch(ACLNN(InplaceFillTensor), self, value);
  return self;
}

at::Tensor zero(const at::Tensor& self) {
  launch(ACLNN(InplaceZero), self);
  return self;
}

at::Tensor filled_with_ones(const at::Tensor& fresh) {
  try {
    launch(ACLNN(InplaceOne), fresh);
  } catch (const NotNative&) {
    fresh.copy_(at::scalar_tensor(1, fresh.scalar_type()));
  }
  return fresh;
}

at::Tensor ones(c10::IntArrayRef size, std::optional<c10::ScalarType> dtype,
                std::optional<c10::Layout> layout, std::optional<c10::Device> device,
                std::optional<bool> pin_memory) {
  return filled_with_ones(at::empty(size, dtype, layout, device, pin_memory, std::nullopt));
}

at::Tensor ones_like(const at::Tensor& self, std::optional<c10::ScalarType> dtype,
                     std::optional<c10::Layout> layout, std::optional<c10::Device> device,
                     std::optional<bool> pin_memory, std::optional<c10::MemoryFormat> format) {
  const at::Tensor fresh = at::empty_like(self, dtype, layout, device, pin_memory, format);
  // The call is dispatched on `self`, whatever device and layout it asks for.
  const bool ours = fresh.is_privateuseone() && fresh.layout() == c10::kStrided;
  return ours && !fresh.is_conj() && !fresh.is_neg() ? filled_with_ones(fresh) : fresh.fill_(1);
}

const Registration kFill([] {
  native("fill_.Scalar", fill_scalar);
  native("fill_.Tensor", fill_tensor);
  native("zero_", zero);
  native("ones", ones);
  native("ones_like", ones_like);
});

}  // namespace
}  // namespace hostnpu::backend
