#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <limits>

#include "acl/acl.h"
#include "calls.h"
#include "support/operator_call.h"

namespace hostnpu::test {
namespace {

constexpr int kMostSteps = 8;

double real(Choices& choices) {
  using Limits = std::numeric_limits<double>;
  if (!choices.one_in(3)) return static_cast<double>(choices.integer());
  return choices.one_of<double>({0.5, -0.0, 0.1, -1.5, 1e-40, 1e38, 1e300, -1e300, NAN,
                                 Limits::infinity(), -Limits::infinity()});
}

DType dtype(Choices& choices) { return static_cast<DType>(choices.below(kDTypeSlots + 2) - 1); }

void insert_axis(Layout& layout, size_t axis, int64_t size) {
  const auto place = static_cast<ptrdiff_t>(std::min(axis, layout.shape.size()));
  layout.shape.insert(layout.shape.begin() + place, size);
  if (!layout.strides.empty()) layout.strides.insert(layout.strides.begin() + place, 0);
}

void erase_axis(Layout& layout, size_t axis) {
  if (axis >= layout.shape.size()) return;
  const auto place = static_cast<ptrdiff_t>(axis);
  layout.shape.erase(layout.shape.begin() + place);
  if (!layout.strides.empty()) layout.strides.erase(layout.strides.begin() + place);
}

void change_tensor(Choices& choices, TensorArgument& tensor) {
  Layout& layout = tensor.layout;
  switch (choices.below(9)) {
    case 0:
      layout = layout.scattered();
      return;
    case 1:
      layout.strides.resize(layout.shape.size());
      for (int64_t& stride : layout.strides) stride = choices.integer();
      return;
    case 2:
      layout.offset = choices.integer();
      return;
    case 3:
      layout.dtype = dtype(choices);
      return;
    case 4:
      if (!layout.shape.empty()) choices.item_of(layout.shape) = choices.integer();
      return;
    case 5:
      insert_axis(layout, choices.below(5), choices.integer());
      return;
    case 6:
      erase_axis(layout, choices.below(5));
      return;
    case 7:
      layout.format = static_cast<aclFormat>(choices.below(5));
      return;
    default:
      tensor.shares = choices.below(8);
  }
}

void change_argument(Choices& choices, Argument& argument) {
  using Kind = Argument::Kind;
  if (choices.one_in(8)) {
    argument.is_null = !argument.is_null;
  } else if (argument.kind == Kind::TensorList && choices.one_in(2)) {
    argument.tensors.resize(choices.below(11), {{argument.dtype, {3}}});
  } else if (!argument.tensors.empty()) {
    change_tensor(choices, choices.item_of(argument.tensors));
  } else if (argument.kind == Kind::IntArray || argument.kind == Kind::BoolArray) {
    argument.ints.resize(choices.below(choices.one_in(4) ? 19 : 4));
    for (int64_t& value : argument.ints) value = choices.integer();
  } else if (argument.kind == Kind::String) {
    argument.text = choices.one_of({"tanh", "BSND", "bsh", "SBH", "", "\xFF"});
  } else if (argument.kind == Kind::Integer) {
    argument.integer = choices.integer();
  } else if (argument.kind != Kind::Real && choices.one_in(2)) {
    argument.dtype = dtype(choices);
  } else {
    argument.real = real(choices);
  }
}

// Changes that keep the arguments in agreement, and so reach the kernels.
void change_together(Choices& choices, OperatorCall& call) {
  const std::vector<TensorArgument*> tensors = call.tensors();
  if (tensors.empty()) return;
  const Ints shape = choices.item_of(tensors)->layout.shape;
  const size_t axis = choices.below(shape.size() + 1);
  const int64_t size = choices.integer();
  const int kind = choices.below(4);
  for (TensorArgument* tensor : tensors) {
    Layout& layout = tensor->layout;
    if (kind == 0 && layout.shape.size() == shape.size()) insert_axis(layout, axis, size);
    if (kind == 1 && layout.shape.size() == shape.size()) erase_axis(layout, axis);
    if (kind > 1 && axis < shape.size()) std::ranges::replace(layout.shape, shape[axis], size);
  }
  if (kind < 2 || axis == shape.size()) return;
  for (Argument& argument : call.arguments) std::ranges::replace(argument.ints, shape[axis], size);
}

}  // namespace

void call_operator(Choices& choices) {
  const OperatorEntry& entry = choices.item_of(operator_entries());
  set_variable("HOSTNPU_CHIP", choices.one_in(8) ? "310P" : std::string(entry.chips).c_str());
  ok(aclrtSetDevice(0));
  OperatorCall call(entry, dtype(choices));
  RunOptions options;
  for (int step = 0; step < kMostSteps && !choices.empty(); ++step) {
    const int kind = choices.below(8);
    if (kind < 4) {
      change_argument(choices, choices.item_of(call.arguments));
    } else if (kind < 7) {
      change_together(choices, call);
    } else {
      choices.item_of(options.data) = real(choices);
    }
    if (!choices.one_in(4)) call.amend();
    if (!choices.empty() && choices.one_in(2)) continue;
    if (std::getenv("FUZZ_VERBOSE") != nullptr) {
      std::cerr << call << "\n  on " << join(options.data) << '\n';
    }
    const Outcome outcome = call.run(options);
    if (outcome.status == 0) continue;
    const bool expected = outcome.launched ? outcome.status == ACL_ERROR_RT_VECTOR_CORE_EXCEPTION
                                           : outcome.status == ACLNN_ERR_PARAM_NULLPTR ||
                                                 outcome.status == ACLNN_ERR_PARAM_INVALID ||
                                                 outcome.status == HOSTNPU_ERROR_NOT_IMPLEMENTED;
    if (!expected || outcome.message.empty()) {
      fail_test(concat("status ", outcome.status, ": ", outcome.message), Where::current());
    }
  }
}

}  // namespace hostnpu::test
