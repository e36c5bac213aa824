#include "torch/host/reach.h"

#include <algorithm>

#include "torch/client/status.h"
#include "torch/device/chip.h"
#include "torch/rules/boxed_tensors.h"
#include "torch/rules/per_operator.h"
#include "torch/rules/schema.h"

namespace hostnpu::backend {
namespace {

// More slices would push other accesses out of the race checker's log.
constexpr size_t kMaxSlices = 1024;
constexpr int64_t kMaxIndices = 1 << 14;

// The positions of the arguments that narrow the first one.
struct Selectors {
  std::optional<int> indices;  // One for each axis.
  std::optional<int> dim;
  std::optional<int> index;  // On the axis `dim`.
  std::optional<int> beta;   // With 0, it is not read.

  explicit Selectors(const c10::OperatorHandle& op) {
    const c10::FunctionSchema& schema = op.schema();
    const std::string_view name = base_name(op.operator_name());
    if (!is_aten(op.operator_name()) || schema.arguments().empty() ||
        schema.arguments()[0].name() != "self")
      return;
    const bool in_place = is_written(schema.arguments()[0]);
    if (!in_place && schema.argumentIndexWithName("alpha")) {
      beta = schema.argumentIndexWithName("beta");
    }
    if (in_place && (name == "index_put" || name == "_index_put_impl")) indices = 1;
    if (in_place || name == "index_select") {
      dim = schema.argumentIndexWithName("dim");
      if (dim) index = schema.argumentIndexWithName("index");
    }
  }
};

bool is_used_again(const at::Tensor& self, c10::ArrayRef<c10::IValue> arguments) {
  bool found = false;
  for (const c10::IValue& argument : arguments.slice(1)) {
    for_each_tensor(argument, [&](const at::Tensor& other) { found |= other.is_same(self); });
  }
  return found;
}

// A mask stands for one index on each of its axes.
std::vector<at::Tensor> one_for_each_axis(const c10::IValue& indices) {
  std::vector<at::Tensor> by_axis;
  for (const c10::IValue& given : indices.toListRef()) {
    const at::Tensor index = given.isTensor() ? given.toTensor() : at::Tensor();
    if (!index.defined() || index.scalar_type() != c10::kBool) {
      by_axis.push_back(index);
    } else if (index.numel() > kMaxIndices) {
      by_axis.resize(by_axis.size() + index.dim());
    } else {
      std::ranges::move(index.nonzero().unbind(1), std::back_inserter(by_axis));
    }
  }
  return by_axis;
}

}  // namespace

Reach::Reach(const c10::OperatorHandle& op, c10::ArrayRef<c10::IValue> arguments,
             c10::ArrayRef<c10::IValue> on_host) {
  const Selectors& by = per_operator(op, [&] { return Selectors(op); });
  if ((!by.indices && !by.index && !by.beta) || !chip_info().check) return;
  const at::Tensor& self = arguments[0].toTensor();
  if (!self.is_privateuseone() || self.layout() != c10::kStrided || self._is_zerotensor() ||
      is_used_again(self, arguments)) {
    return;
  }
  if (by.beta) {
    is_whole_ = !arguments[*by.beta].toScalar().equal(0);
  } else if (by.indices) {
    select(self, one_for_each_axis(on_host[*by.indices]));
  } else if (by.dim && by.index) {
    const int64_t dim = arguments[*by.dim].toInt();
    const int64_t rank = self.dim();
    if (dim < -rank || dim >= rank || !on_host[*by.index].isTensor()) return;
    std::vector<at::Tensor> by_axis((dim + rank) % rank);
    by_axis.push_back(on_host[*by.index].toTensor());
    select(self, by_axis);
  }
}

// Indices that the kernel is about to refuse leave the tensor whole, or give offsets never used.
void Reach::select(const at::Tensor& self, c10::ArrayRef<at::Tensor> by_axis) {
  if (std::ssize(by_axis) > self.dim()) return;
  c10::DimVector common;
  for (const at::Tensor& index : by_axis) {
    if (!index.defined()) continue;
    const bool is_index = index.scalar_type() == c10::kLong || index.scalar_type() == c10::kInt;
    if (!is_index || index.layout() != c10::kStrided) return;
    common.insert(common.begin(), std::max<int64_t>(index.dim() - std::ssize(common), 0), 1);
    for (int64_t axis = 1; axis <= index.dim(); ++axis) {
      int64_t& size = common.end()[-axis];
      if (size == 1) size = index.size(-axis);
      if (size != index.size(-axis) && index.size(-axis) != 1) return;
    }
  }
  if (c10::multiply_integers(common) > kMaxIndices) return;

  shape_.assign(self.sizes().begin(), self.sizes().end());
  offsets_.resize(c10::multiply_integers(common));
  for (int64_t axis = 0; axis < std::ssize(by_axis); ++axis) {
    if (!by_axis[axis].defined()) continue;
    const at::Tensor& given = by_axis[axis];
    const at::Tensor index =
        (given.sizes() == common ? given : given.expand(common)).to(c10::kLong).contiguous();
    const int64_t* const values = index.const_data_ptr<int64_t>();
    const int64_t size = std::exchange(shape_[axis], 1);
    for (size_t at = 0; at < offsets_.size(); ++at) {
      if (values[at] < -size || values[at] >= size) return;
      offsets_[at] += (values[at] < 0 ? values[at] + size : values[at]) * self.stride(axis);
    }
  }
  std::ranges::sort(offsets_);
  offsets_.erase(std::unique(offsets_.begin(), offsets_.end()), offsets_.end());
  is_whole_ = offsets_.size() > kMaxSlices || self.numel() == 0;
  item_bytes_ = self.itemsize();
}

void Reach::declare(const char* name, c10::SmallVector<hostnpuOperand, 6> operands,
                    aclrtStream stream) const {
  const size_t listed = operands.size();
  if (!is_whole_) {
    hostnpuOperand slice = operands.front();
    int64_t last = 0;
    for (size_t axis = 0; axis < shape_.size(); ++axis) {
      last += (shape_[axis] - 1) * slice.strides[axis];
    }
    slice.shape = shape_.data();
    slice.bytes = (last + 1) * item_bytes_;
    const auto* const first = static_cast<const std::byte*>(slice.address);
    operands.front().bytes = 0;  // It stays, for traces to list.
    for (const int64_t offset : offsets_) {
      slice.address = first + (offset * item_bytes_);
      operands.push_back(slice);
    }
  }
  check(hostnpuDeclareHostLaunchOnParts(name, operands.data(), operands.size(), listed, stream),
        name);
}

}  // namespace hostnpu::backend
