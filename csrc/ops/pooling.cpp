#include "kernels/pooling.h"

#include <limits>

#include "ops/checks.h"
#include "ops/pooling.plans.h"

namespace hostnpu::ops {
namespace {

using Ints = std::span<const int64_t>;

constexpr int64_t kLargestIndex = std::numeric_limits<int32_t>::max();

// The value for the rows (axis 0) or the columns (axis 1). A single value stands for both.
int64_t setting(std::string_view name, Ints values, int axis, int64_t least) {
  if (values.size() != 1 && values.size() != 2) {
    refuse(name, " has ", values.size(), " values, but must have 1 or 2.");
  }
  const int64_t value = axis == 0 ? values.front() : values.back();
  if (value < least || value > kLargestIndex) {
    refuse(name, " is [", join(values), "], but must be in the range [", least, ", ", kLargestIndex,
           "].");
  }
  return value;
}

// The geometry of one call, and the steps that its four operators are made of.
class MaxPool {
 public:
  MaxPool(const Tensor& self, Ints kernel_size, Ints stride, Ints padding, Ints dilation,
          bool ceil_mode)
      : self_(self) {
    const int rank = self.rank();
    if ((rank != 3 && rank != 4) || self.shape.slice(rank - 3, rank).product() == 0) {
      refuse("self has shape ", self.shape,
             ", but must be [N, C, H, W] or [C, H, W], where only N may be 0.");
    }
    for (const int axis : {0, 1}) {
      kernels::WindowAxis& window = axis == 0 ? windows_.rows : windows_.columns;
      window.input = self.shape[rank - 2 + axis];
      window.taps = setting("kernelSize", kernel_size, axis, 1);
      window.stride = stride.empty() ? window.taps : setting("stride", stride, axis, 1);
      window.padding = setting("padding", padding, axis, 0);
      window.dilation = setting("dilation", dilation, axis, 1);
      window.output = count_windows(window, ceil_mode);
    }
    if (windows_.rows.input * windows_.columns.input > kLargestIndex) {
      lacks("self has shape ", self.shape, ", but int32 indices allow H * W up to ", kLargestIndex,
            '.');
    }
  }

  Dims out_shape() const { return with_plane(windows_.rows.output, windows_.columns.output); }

  Dims mask_shape() const {
    const int64_t outputs = windows_.rows.output * windows_.columns.output;
    return with_plane(windows_.rows.taps * windows_.columns.taps, ((outputs + 15) / 16 + 1) * 32);
  }

  static Tensor input(Plan& plan, const Tensor& tensor, const Dims& shape) {
    require_shape(tensor, shape);
    return planes(plan.contiguous(tensor, tensor.dtype));
  }

  static Tensor output(Plan& plan, const Tensor& tensor, const Dims& shape, DType dtype) {
    require_shape(tensor, shape);
    return planes(plan.contiguous_output(tensor, dtype));
  }

  Tensor scratch_indices(Plan& plan) const {
    return planes(plan.scratch(DType::Int32, out_shape()));
  }

  void forward(Plan& plan, const Tensor& out, const Tensor& indices) const {
    require_dtype(out, self_.dtype);
    const Tensor x = input(plan, self_, self_.shape);
    const Tensor y = output(plan, out, out_shape(), out.dtype);
    plan.then([=, windows = windows_](const Memory& memory) {
      kernels::max_pool(memory(y), memory(indices), memory(x), windows);
    });
  }

  void backward(Plan& plan, const Tensor& grad_output, const Tensor& indices,
                const Tensor& grad_input) const {
    require_dtype(grad_output, self_.dtype);
    require_dtype(grad_input, self_.dtype);
    const Tensor dy = input(plan, grad_output, out_shape());
    const Tensor dx = output(plan, grad_input, self_.shape, DType::Float);
    plan.then([=](const Memory& memory) {
      kernels::max_pool_backward(memory(dx), memory(dy), memory(indices));
    });
  }

  const kernels::Windows& windows() const { return windows_; }

 private:
  // With ceilMode a last window may run over the edge, but not start beyond the input.
  static int64_t count_windows(const kernels::WindowAxis& axis, bool ceil_mode) {
    if (axis.padding > axis.taps / 2) {
      refuse("padding is ", axis.padding, ", but must be at most half of kernelSize, ", axis.taps,
             '.');
    }
    const int64_t span = (axis.taps - 1) * axis.dilation + 1;
    const int64_t room = axis.input + 2 * axis.padding - span + (ceil_mode ? axis.stride - 1 : 0);
    if (room < 0) {
      refuse("kernelSize and dilation span ", span, " elements, but self with its padding has ",
             axis.input + 2 * axis.padding, '.');
    }
    const int64_t last = room / axis.stride;
    return ceil_mode && axis.position(last, 0) >= axis.input ? last : last + 1;
  }

  static Tensor planes(const Tensor& tensor) {
    const int lead = tensor.rank() - 2;
    return tensor.view(
        {tensor.shape.slice(0, lead).product(), tensor.shape[lead], tensor.shape.back()});
  }

  Dims with_plane(int64_t height, int64_t width) const {
    Dims shape = self_.shape.slice(0, self_.rank() - 2);
    shape.push_back(height);
    shape.push_back(width);
    return shape;
  }

  const Tensor& self_;
  kernels::Windows windows_{};
};

}  // namespace

Plan max_pool2d_with_indices(const Tensor& self, Ints kernel_size, Ints stride, Ints padding,
                             Ints dilation, bool ceil_mode, const Tensor& out,
                             const Tensor& indices) {
  const MaxPool pool(self, kernel_size, stride, padding, dilation, ceil_mode);
  Plan plan;
  pool.forward(plan, out, MaxPool::output(plan, indices, pool.out_shape(), DType::Int32));
  return plan;
}

Plan max_pool2d_with_indices_backward(const Tensor& grad_output, const Tensor& self,
                                      const Tensor& indices, Ints kernel_size, Ints stride,
                                      Ints padding, Ints dilation, bool ceil_mode,
                                      const Tensor& grad_input) {
  const MaxPool pool(self, kernel_size, stride, padding, dilation, ceil_mode);
  Plan plan;
  pool.backward(plan, grad_output, MaxPool::input(plan, indices, pool.out_shape()), grad_input);
  return plan;
}

Plan max_pool2d_with_mask(const Tensor& self, Ints kernel_size, Ints stride, Ints padding,
                          Ints dilation, bool ceil_mode, const Tensor& out, const Tensor& mask) {
  const MaxPool pool(self, kernel_size, stride, padding, dilation, ceil_mode);
  Plan plan;
  const Tensor flags = MaxPool::output(plan, mask, pool.mask_shape(), DType::Int8);
  const Tensor indices = pool.scratch_indices(plan);
  pool.forward(plan, out, indices);
  plan.then([=, windows = pool.windows()](const Memory& memory) {
    kernels::indices_to_mask(memory(flags), memory(indices), windows);
  });
  return plan;
}

Plan max_pool2d_with_mask_backward(const Tensor& grad_output, const Tensor& self,
                                   const Tensor& mask, Ints kernel_size, Ints stride, Ints padding,
                                   Ints dilation, bool ceil_mode, const Tensor& grad_input) {
  const MaxPool pool(self, kernel_size, stride, padding, dilation, ceil_mode);
  Plan plan;
  const Tensor flags = MaxPool::input(plan, mask, pool.mask_shape());
  const Tensor indices = pool.scratch_indices(plan);
  plan.then([=, windows = pool.windows()](const Memory& memory) {
    kernels::mask_to_indices(memory(indices), memory(flags), windows);
  });
  pool.backward(plan, grad_output, indices, grad_input);
  return plan;
}

}  // namespace hostnpu::ops
