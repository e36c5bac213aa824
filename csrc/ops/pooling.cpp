#include "kernels/pooling.h"

#include <limits>

#include "ops/blocks.h"
#include "ops/elementwise.h"
#include "ops/fill.plans.h"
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

// The geometry of one call, and the steps that max pooling is made of.
class Pooling {
 public:
  Pooling(const Tensor& self, Ints kernel_size, Ints stride, Ints padding, Ints dilation,
          bool ceil_mode, bool limits_padding = true)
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
      if (limits_padding && window.padding > window.taps / 2) {
        refuse("padding is ", window.padding, ", but must be at most half of kernelSize, ",
               window.taps, '.');
      }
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

  void forward(Plan& plan, const Tensor& out, const OptionalTensor& indices) const {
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

// Calls visit(tap, inputs, results) for each tap of the windows. `inputs` is what the tap sees
// inside `self`, and `results` cuts the windows for which it does so out of a tensor.
template <class Visit>
void for_each_tap(const kernels::Windows& windows, const Tensor& self, const Visit& visit) {
  struct Seen {
    int64_t first;
    int64_t count;
  };
  const auto cut = [](Tensor& inputs, int axis, const kernels::WindowAxis& window, int64_t tap) {
    const int64_t offset = window.position(0, tap);
    const auto first_from = [&](int64_t limit) {
      return std::clamp<int64_t>((limit - offset + window.stride - 1) / window.stride, 0,
                                 window.output);
    };
    const Seen seen{first_from(0), first_from(window.input) - first_from(0)};
    inputs =
        inputs.narrow(axis, seen.count == 0 ? 0 : window.position(seen.first, tap), seen.count);
    inputs.strides[axis] *= window.stride;
    return seen;
  };
  const int axis = self.rank() - 2;
  for (int64_t tap = 0; tap < windows.rows.taps * windows.columns.taps; ++tap) {
    Tensor inputs = self;
    const Seen rows = cut(inputs, axis, windows.rows, tap / windows.columns.taps);
    const Seen columns = cut(inputs, axis + 1, windows.columns, tap % windows.columns.taps);
    visit(tap, inputs, [&](const Tensor& all) {
      return all.narrow(axis, rows.first, rows.count)
          .narrow(axis + 1, columns.first, columns.count);
    });
  }
}

// What the sum of a window is divided by, along one axis.
int64_t counted_taps(const kernels::WindowAxis& axis, int64_t window, bool counts_padding) {
  const int64_t margin = counts_padding ? axis.padding : 0;
  return axis.first_tap_from(window, axis.input + margin) - axis.first_tap_from(window, -margin);
}

}  // namespace

Plan max_pool(const Tensor& self, Ints kernel_shape, Ints strides, int64_t /*auto_pad*/, Ints pads,
              Ints dilations, int64_t ceil_mode, const Tensor& out) {
  const auto symmetric = [](std::string_view name, Ints values) {
    if (values.size() != 4) return values;
    if (std::ranges::equal(values.first(2), values.last(2))) return values.first(2);
    lacks(name, " is [", join(values), "], but only equal halves are implemented.");
  };
  constexpr std::array<int64_t, 1> kZero{0};
  constexpr std::array<int64_t, 1> kOne{1};
  const Pooling pool(self, kernel_shape, strides.empty() ? kOne : strides,
                     pads.empty() ? kZero : symmetric("pads", pads),
                     dilations.empty() ? kOne : symmetric("dilations", dilations), ceil_mode != 0);
  Plan plan;
  pool.forward(plan, out, std::nullopt);
  return plan;
}

Plan avg_pool2d(const Tensor& self, Ints kernel, Ints stride, Ints padding, bool ceil_mode,
                bool count_include_pad, int64_t divisor_override, const Tensor& out) {
  const Pooling pool(self, kernel, stride, padding, std::array<int64_t, 1>{1}, ceil_mode);
  require_shape(out, pool.out_shape());
  const kernels::Windows windows = pool.windows();
  Plan plan;
  const Tensor divisors = plan.scratch(DType::Float, {windows.rows.output, windows.columns.output});
  plan.then([=](const Memory& memory) {
    auto* divisor = memory(divisors).as<float>();
    for (int64_t row = 0; row < windows.rows.output; ++row) {
      for (int64_t column = 0; column < windows.columns.output; ++column) {
        const int64_t taps = counted_taps(windows.rows, row, count_include_pad) *
                             counted_taps(windows.columns, column, count_include_pad);
        *divisor++ = static_cast<float>(divisor_override != 0 ? divisor_override : taps);
      }
    }
  });
  for_each_block(
      plan, out.shape.slice(0, out.rank() - 2), divisors.numel(), [=](const Block& block) {
        Plan part;
        const Tensor sums = part.scratch(DType::Float, block(out).shape);
        part.append(inplace_zero(sums));
        part.then([=](const Memory& memory) {
          for_each_tap(windows, block(self),
                       [&](int64_t /*tap*/, const Tensor& inputs, const auto& results) {
                         memory.run(map<"add">(DType::Float, results(sums), results(sums), inputs));
                       });
        });
        part.append(map<"div">(DType::Float, block(out), sums, divisors));
        return part;
      });
  return plan;
}

Plan im2col(const Tensor& self, Ints kernel_size, Ints dilation, Ints padding, Ints stride,
            const Tensor& out) {
  const Pooling pool(self, kernel_size, stride, padding, dilation, /*ceil_mode=*/false,
                     /*limits_padding=*/false);
  const kernels::Windows windows = pool.windows();
  const int channels = self.rank() - 3;
  const int64_t taps = windows.rows.taps * windows.columns.taps;
  Dims shape = self.shape.slice(0, channels);
  shape.push_back(self.shape[channels] * taps);
  shape.push_back(windows.rows.output * windows.columns.output);
  require_shape(out, shape);
  Dims by_tap = pool.out_shape();
  by_tap.insert(channels + 1, taps);
  Plan plan;
  const Tensor columns = plan.contiguous_output(out, out.dtype).view(by_tap);
  if (windows.rows.padding > 0 || windows.columns.padding > 0) plan.append(inplace_zero(columns));
  plan.then([=](const Memory& memory) {
    for_each_tap(windows, self, [&](int64_t tap, const Tensor& inputs, const auto& results) {
      kernels::copy(memory(results(columns.select(channels + 1, tap))), memory(inputs));
    });
  });
  return plan;
}

Plan max_pool2d_with_indices(const Tensor& self, Ints kernel_size, Ints stride, Ints padding,
                             Ints dilation, bool ceil_mode, const Tensor& out,
                             const Tensor& indices) {
  const Pooling pool(self, kernel_size, stride, padding, dilation, ceil_mode);
  Plan plan;
  pool.forward(plan, out, Pooling::output(plan, indices, pool.out_shape(), DType::Int32));
  return plan;
}

Plan max_pool2d_with_indices_backward(const Tensor& grad_output, const Tensor& self,
                                      const Tensor& indices, Ints kernel_size, Ints stride,
                                      Ints padding, Ints dilation, bool ceil_mode,
                                      const Tensor& grad_input) {
  const Pooling pool(self, kernel_size, stride, padding, dilation, ceil_mode);
  Plan plan;
  pool.backward(plan, grad_output, Pooling::input(plan, indices, pool.out_shape()), grad_input);
  return plan;
}

Plan max_pool2d_with_mask(const Tensor& self, Ints kernel_size, Ints stride, Ints padding,
                          Ints dilation, bool ceil_mode, const Tensor& out, const Tensor& mask) {
  const Pooling pool(self, kernel_size, stride, padding, dilation, ceil_mode);
  Plan plan;
  const Tensor flags = Pooling::output(plan, mask, pool.mask_shape(), DType::Int8);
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
  const Pooling pool(self, kernel_size, stride, padding, dilation, ceil_mode);
  Plan plan;
  const Tensor flags = Pooling::input(plan, mask, pool.mask_shape());
  const Tensor indices = pool.scratch_indices(plan);
  plan.then([=, windows = pool.windows()](const Memory& memory) {
    kernels::mask_to_indices(memory(indices), memory(flags), windows);
  });
  pool.backward(plan, grad_output, indices, grad_input);
  return plan;
}

}  // namespace hostnpu::ops
