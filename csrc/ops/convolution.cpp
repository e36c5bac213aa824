// Convolutions as matrix products. With the images on the wide side of the window and the features
// on the other, features = weight @ patches(images). A transposed convolution and the gradients are
// that equation solved for its other terms.
#include "kernels/elementwise.h"
#include "kernels/product.h"
#include "ops/checks.h"
#include "ops/convolution.plans.h"
#include "ops/convolution_shape.h"
#include "ops/product.h"

namespace hostnpu::ops {
namespace {

using kernels::Product;

// The patch matrix is built a part at a time, of about this many elements, so that it stays cached.
constexpr int64_t kPartElements = int64_t{1} << 20;
// Images with fewer positions than this share a part, to give the product enough columns.
constexpr int64_t kFewPositions = 768;

// Some lines of one image, or some whole images.
struct Part {
  int64_t image;
  int64_t images;
  int64_t line;
  int64_t lines;  // In each image.
};

class Lowering {
 public:
  // `features` is contiguous. The two buffers that this takes from the workspace serve every part.
  Lowering(Plan& plan, const ConvolutionShape& shape, const Tensor& features, const Tensor& weight,
           DType patch_dtype)
      : axes_(shape.axes),
        groups_(shape.groups),
        width_(axes_[2].output),
        lines_(axes_[0].output * axes_[1].output),
        depth_(weight.numel() / weight.shape[0]),
        features_(features.view({features.shape[0], features.shape[1], lines_ * width_})) {
    const int64_t columns = std::max(kPartElements / (groups_ * depth_), kFewPositions);
    if (lines_ * width_ < kFewPositions) {
      part_images_ = std::clamp<int64_t>(columns / (lines_ * width_), 1,
                                         std::max<int64_t>(features.shape[0], 1));
    }
    part_lines_ = std::clamp<int64_t>(columns / width_, 1, lines_);
    patches_ = plan.scratch(patch_dtype, {groups_, depth_, part_images_ * part_lines_ * width_});
    if (part_images_ > 1) {
      packed_ = plan.scratch(features.dtype, {features.shape[1], part_images_ * lines_ * width_});
    }
  }

  template <class Visitor>
  void for_each_part(const Visitor& visit) const {
    const int64_t count = features_.shape[0];
    for (int64_t image = 0; image < count; image += part_images_) {
      for (int64_t line = 0; line < lines_; line += part_lines_) {
        visit(Part{image, std::min(part_images_, count - image), line,
                   std::min(part_lines_, lines_ - line)});
      }
    }
  }

  // The three terms, each with a matrix for each group.
  Tensor weights(const Tensor& weight) const {
    return weight.view({groups_, weight.shape[0] / groups_, depth_});
  }
  Tensor patches(const Part& part) const { return patches_.view({groups_, depth_, columns(part)}); }
  Tensor features(const Part& part) const {
    const int64_t rows = features_.shape[1] / groups_;
    if (part.images > 1) return packed_.view({groups_, rows, columns(part)});
    return features_.select(0, part.image)
        .view({groups_, rows, lines_ * width_})
        .narrow(2, part.line * width_, part.lines * width_);
  }

  kernels::Patches windows(const Memory& memory, const Tensor& images, const Part& part) const {
    return {axes_, memory(images), memory(patches(part)), part.image * lines_ + part.line,
            part.images * part.lines};
  }

  // The features of several images are not one matrix where they lie, so they pass through a
  // buffer.
  void load_features(const Memory& memory, const Part& part) const {
    if (part.images > 1) kernels::copy(memory(packed(part)), memory(unpacked(part)));
  }
  void store_features(const Memory& memory, const Part& part) const {
    if (part.images > 1) kernels::copy(memory(unpacked(part)), memory(packed(part)));
  }

 private:
  int64_t columns(const Part& part) const { return part.images * part.lines * width_; }
  Tensor unpacked(const Part& part) const {
    return features_.narrow(0, part.image, part.images).transpose(0, 1);
  }
  Tensor packed(const Part& part) const { return packed_.view(unpacked(part).shape); }

  std::array<kernels::WindowAxis, 3> axes_;
  int64_t groups_;
  int64_t width_;
  int64_t lines_;
  int64_t depth_;
  int64_t part_images_ = 1;
  int64_t part_lines_ = 1;
  Tensor features_;
  Tensor patches_;
  Tensor packed_;
};

// A bias as a view with one axis for channels, followed by `trailing` of size 1.
Tensor per_channel(Tensor bias, int trailing) {
  for (int i = 0; i < trailing; ++i) bias = bias.unsqueeze(bias.rank());
  return bias;
}

void solve_for_features(Plan& plan, const ConvolutionShape& shape, const Tensor& images,
                        const Tensor& weight, const OptionalTensor& bias, const Tensor& features) {
  const Tensor x = plan.contiguous(images, images.dtype);
  const Tensor w = plan.contiguous(weight, weight.dtype);
  const OptionalTensor b = plan.contiguous(bias, DType::Float);
  const Lowering lowering(plan, shape, plan.contiguous_output(features, features.dtype), w,
                          x.dtype);
  plan.then([=](const Memory& memory) {
    lowering.for_each_part([&](const Part& part) {
      kernels::gather_patches(lowering.windows(memory, x, part));
      const Tensor y = lowering.features(part);
      Product product{memory(y), memory(lowering.weights(w)), memory(lowering.patches(part))};
      if (b) product.addend = memory(b->view({y.shape[0], y.shape[1], 1}).expand(y.shape));
      kernels::product(product);
      lowering.store_features(memory, part);
    });
  });
}

void solve_for_images(Plan& plan, const ConvolutionShape& shape, const Tensor& features,
                      const Tensor& weight, const OptionalTensor& bias, const Tensor& images) {
  const Tensor w = plan.contiguous(weight, weight.dtype);
  const Tensor x = plan.contiguous_output(images, DType::Float);
  const Lowering lowering(plan, shape, plan.contiguous(features, features.dtype), w, DType::Float);
  plan.then([=, zero = Scalar(0.0)](const Memory& memory) {
    kernels::copy(memory(x), bias ? memory(per_channel(*bias, x.rank() - 2)) : memory(zero));
    lowering.for_each_part([&](const Part& part) {
      lowering.load_features(memory, part);
      kernels::product(Product{memory(lowering.patches(part)),
                               memory(lowering.weights(w).transpose(1, 2)),
                               memory(lowering.features(part))});
      kernels::scatter_patches(lowering.windows(memory, x, part));
    });
  });
}

void solve_for_weight(Plan& plan, const ConvolutionShape& shape, const Tensor& images,
                      const Tensor& features, const Tensor& weight) {
  const Tensor x = plan.contiguous(images, images.dtype);
  const Tensor w = plan.contiguous_output(weight, DType::Float);
  const Lowering lowering(plan, shape, plan.contiguous(features, features.dtype), w, x.dtype);
  plan.then([=, zero = Scalar(0.0)](const Memory& memory) {
    if (x.shape[0] == 0) kernels::copy(memory(w), memory(zero));
    const kernels::View sum = memory(lowering.weights(w));
    lowering.for_each_part([&](const Part& part) {
      kernels::gather_patches(lowering.windows(memory, x, part));
      lowering.load_features(memory, part);
      Product product{sum, memory(lowering.features(part)),
                      memory(lowering.patches(part).transpose(1, 2))};
      if (part.image > 0 || part.line > 0) product.addend = sum;
      kernels::product(product);
    });
  });
}

// Sums over all axes but the channels, as two products with a vector of ones.
void sum_by_channel(Plan& plan, const Tensor& values, const Tensor& sums) {
  const int64_t images = values.shape[0];
  const int64_t channels = values.shape[1];
  const int64_t positions = values.shape.slice(2, values.rank()).product();
  const Tensor rows = plan.contiguous(values, values.dtype).view({images * channels, positions});
  const Tensor by_image = plan.scratch(DType::Float, {images, channels});
  const Tensor ones = plan.scratch(DType::Float, {std::max(images, positions)});
  plan.then([=, one = Scalar(1.0)](const Memory& memory) {
    kernels::copy(memory(ones), memory(one));
    kernels::product(Product{memory(by_image.view({1, images * channels})),
                             memory(ones.view({1, positions})), memory(rows.transpose(0, 1))});
    kernels::product(
        Product{memory(sums.unsqueeze(0)), memory(ones.view({1, images})), memory(by_image)});
  });
}

// The gradient at `index` if the mask asks for it.
OptionalTensor wanted(const std::vector<bool>& mask, int index, std::string_view name,
                      const OptionalTensor& gradient, const Dims& shape) {
  if (!mask[index]) return std::nullopt;
  if (!gradient) fail(Status::NullArgument, name, " is null, but outputMask asks for it.");
  require_shape(*gradient, shape);
  return gradient;
}

}  // namespace

Plan convolution(const Tensor& input, const Tensor& weight, const OptionalTensor& bias,
                 std::span<const int64_t> stride, std::span<const int64_t> padding,
                 std::span<const int64_t> dilation, bool transposed,
                 std::span<const int64_t> output_padding, int64_t groups, const Tensor& out,
                 int8_t cube_math_type) {
  check_cube_math_type(cube_math_type);
  const ConvolutionShape shape = convolution_shape(
      input, weight, {stride, padding, dilation, transposed, output_padding, groups});
  if (bias) require_shape(*bias, {shape.result[1]});
  require_shape(out, shape.result);
  Plan plan;
  (transposed ? solve_for_images : solve_for_features)(plan, shape, input, weight, bias, out);
  return plan;
}

Plan convolution_backward(const Tensor& grad_output, const Tensor& input, const Tensor& weight,
                          std::span<const int64_t> /*bias_sizes*/, std::span<const int64_t> stride,
                          std::span<const int64_t> padding, std::span<const int64_t> dilation,
                          bool transposed, std::span<const int64_t> output_padding, int64_t groups,
                          const std::vector<bool>& output_mask, int8_t cube_math_type,
                          const OptionalTensor& grad_input, const OptionalTensor& grad_weight,
                          const OptionalTensor& grad_bias) {
  check_cube_math_type(cube_math_type);
  if (output_mask.size() != 3)
    refuse("outputMask has ", output_mask.size(), " flags, but must have 3.");
  const ConvolutionShape shape = convolution_shape(
      input, weight, {stride, padding, dilation, transposed, output_padding, groups});
  require_shape(grad_output, shape.result);
  Plan plan;
  const Tensor grad = plan.contiguous(grad_output, grad_output.dtype);
  if (const auto out = wanted(output_mask, 0, "gradInput", grad_input, input.shape)) {
    (transposed ? solve_for_features : solve_for_images)(plan, shape, grad, weight, {}, *out);
  }
  if (const auto out = wanted(output_mask, 1, "gradWeight", grad_weight, weight.shape)) {
    solve_for_weight(plan, shape, transposed ? grad : input, transposed ? input : grad, *out);
  }
  if (const auto out = wanted(output_mask, 2, "gradBias", grad_bias, {shape.result[1]})) {
    sum_by_channel(plan, grad, *out);
  }
  return plan;
}

}  // namespace hostnpu::ops
