// Gated activations: one half of an axis gates the other.
#include "ops/activation.plans.h"
#include "ops/blocks.h"
#include "ops/elementwise.h"
#include "ops/fused.plans.h"

namespace hostnpu::ops {
namespace {

class Halves {
 public:
  Halves(const Tensor& x, int64_t dim, bool gate_first)
      : axis_(checked_axis("dim", dim, x.rank())), gate_first_(gate_first), shape_(x.shape) {
    require_even_axis(x, axis_);
  }

  Tensor gate(const Tensor& whole) const { return half(whole, gate_first_); }
  Tensor value(const Tensor& whole) const { return half(whole, !gate_first_); }

 private:
  Tensor half(const Tensor& whole, bool first) const {
    require_shape(whole, shape_);
    const int64_t length = shape_[axis_] / 2;
    return whole.narrow(axis_, first ? 0 : length, length);
  }

  int axis_;
  bool gate_first_;
  Dims shape_;
};

// kGated(gate, value) is the result, and kOfGate(grad, gate, value) its derivative by the gate.
template <FormulaName kGated, FormulaName kOfGate>
Plan gate_gradients(const Halves& halves, const Tensor& grad, const Tensor& x, const Tensor& out) {
  require_shape(grad, halves.gate(x).shape);
  Plan plan = map<kOfGate>(DType::Float, halves.gate(out), grad, halves.gate(x), halves.value(x));
  plan.append(map<kGated>(DType::Float, halves.value(out), halves.gate(x), grad));
  return plan;
}

}  // namespace

Plan swi_glu(const Tensor& x, int64_t dim, const Tensor& out) {
  const Halves halves(x, dim, /*gate_first=*/true);
  return map<"swiglu">(x.dtype, out, halves.gate(x), halves.value(x));
}

Plan swi_glu_grad(const Tensor& grad_output, const Tensor& x, int64_t dim,
                  const Tensor& grad_input) {
  return gate_gradients<"swiglu", "swiglu_backward">({x, dim, /*gate_first=*/true}, grad_output, x,
                                                     grad_input);
}

Plan clipped_swiglu(const Tensor& x, int64_t dim, double alpha, double limit, double bias,
                    bool interleaved, const Tensor& out) {
  require_shape(out, Halves(x, dim, /*gate_first=*/true).gate(x).shape);
  // The axis is joined with those after it, before it is split.
  const int axis = checked_axis("dim", dim, x.rank());
  const int64_t rows = x.shape.slice(0, axis).product();
  const int64_t width = out.shape.slice(axis, x.rank()).product();
  Plan plan;
  const Tensor pairs = plan.contiguous(x, x.dtype).view({rows, 2 * width});
  const Tensor results = plan.contiguous_output(out, out.dtype).view({rows, width});
  for_each_block(plan, {rows, width}, 1, [=](const Block& block) {
    Plan part;
    const auto member = [&](int which) { return block(pair_member(pairs, which, interleaved)); };
    const Tensor gates = part.scratch(DType::Float, block.sizes);
    part.append(map<"clipped_gate">(DType::Float, gates, member(0), Scalar(alpha), Scalar(limit)));
    part.append(map<"clipped_product">(DType::Float, block(results), gates, member(1),
                                       Scalar(limit), Scalar(bias)));
    return part;
  });
  return plan;
}

Plan ge_glu_v3(const Tensor& x, int64_t dim, int64_t approximate, bool activate_left,
               const Tensor& out, const Tensor& gelu) {
  const Halves halves(x, dim, activate_left);
  const Tensor gate = halves.gate(x);
  Plan plan = gelu_v2(gate, approximate, gelu);
  plan.append(approximate == 1 ? map<"geglu_tanh">(x.dtype, out, gate, halves.value(x))
                               : map<"geglu">(x.dtype, out, gate, halves.value(x)));
  return plan;
}

// `gelu` has been rounded, so it is computed again.
Plan ge_glu_v3_backward(const Tensor& grad_output, const Tensor& x, const Tensor& gelu, int64_t dim,
                        int64_t approximate, bool activate_left, const Tensor& grad_input) {
  const Halves halves(x, dim, activate_left);
  require_shape(gelu, halves.gate(x).shape);
  if (approximate == 1) {
    return gate_gradients<"geglu_tanh", "geglu_tanh_backward">(halves, grad_output, x, grad_input);
  }
  if (approximate != 0) refuse("approximate is ", approximate, ", but must be 0 or 1.");
  return gate_gradients<"geglu", "geglu_backward">(halves, grad_output, x, grad_input);
}

}  // namespace hostnpu::ops
