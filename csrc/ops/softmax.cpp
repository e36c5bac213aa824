#include "kernels/softmax.h"

#include "ops/checks.h"
#include "ops/softmax.plans.h"

namespace hostnpu::ops {
namespace {

// The kernels work along the last axis, so any other is swapped with it.
Tensor with_axis_last(const Tensor& tensor, int axis) {
  return tensor.rank() == 0 ? tensor.unsqueeze(0) : tensor.transpose(axis, tensor.rank() - 1);
}

Plan forward(const Tensor& self, int64_t dim, const Tensor& out, bool logarithmic) {
  const int axis = checked_axis("dim", dim, self.rank());
  require_shape(out, self.shape);
  Plan plan;
  if (out.numel() == 0) return plan;
  const Tensor rows = plan.contiguous(with_axis_last(self, axis), self.dtype);
  const Tensor results = plan.contiguous_output(with_axis_last(out, axis), out.dtype);
  plan.then(
      [=](const Memory& memory) { kernels::softmax(memory(results), memory(rows), logarithmic); });
  return plan;
}

Plan backward(const Tensor& grad_output, const Tensor& output, int64_t dim,
              const Tensor& grad_input, bool logarithmic) {
  const int axis = checked_axis("dim", dim, output.rank());
  require_shape(grad_output, output.shape);
  require_shape(grad_input, output.shape);
  Plan plan;
  if (output.numel() == 0) return plan;
  const Tensor grads = plan.contiguous(with_axis_last(grad_output, axis), grad_output.dtype);
  const Tensor rows = plan.contiguous(with_axis_last(output, axis), output.dtype);
  const Tensor results = plan.contiguous_output(with_axis_last(grad_input, axis), grad_input.dtype);
  plan.then([=](const Memory& memory) {
    kernels::softmax_backward(memory(results), memory(grads), memory(rows), logarithmic);
  });
  return plan;
}

}  // namespace

Plan softmax(const Tensor& self, int64_t dim, const Tensor& out) {
  return forward(self, dim, out, /*logarithmic=*/false);
}

Plan log_softmax(const Tensor& self, int64_t dim, const Tensor& out) {
  return forward(self, dim, out, /*logarithmic=*/true);
}

Plan softmax_backward(const Tensor& grad_output, const Tensor& output, int64_t dim,
                      const Tensor& grad_input) {
  return backward(grad_output, output, dim, grad_input, /*logarithmic=*/false);
}

Plan log_softmax_backward(const Tensor& grad_output, const Tensor& output, int64_t dim,
                          const Tensor& grad_input) {
  return backward(grad_output, output, dim, grad_input, /*logarithmic=*/true);
}

}  // namespace hostnpu::ops
