// One matmul for each group. Where groupList cuts the groups out of one tensor, a step reads it and
// makes their plans.
#include <vector>

#include "ops/checks.h"
#include "ops/fill.plans.h"
#include "ops/matmul.h"
#include "ops/product.plans.h"

namespace hostnpu::ops {
namespace {

// The values of groupType.
enum class Cut : int8_t { None = -1, Rows = 0, Inner = 2 };

// A list with a tensor for each group, or one tensor with the groups on an extra first axis.
TensorList unstacked(const TensorList& list, int rank, int64_t groups, std::string_view name) {
  const bool stacked = list.size() == 1 && list[0].rank() > rank;
  const int64_t count = stacked ? list[0].shape[0] : std::ssize(list);
  if (count != groups) refuse(name, " has ", count, " groups, but must have ", groups, '.');
  TensorList items;
  for (int64_t group = 0; group < groups; ++group) {
    items.push_back(stacked ? list[0].select(0, group) : list[group]);
    if (items.back().rank() == rank) continue;
    refuse(name, " has shape ", items.back().shape, ", but a group's must have ", rank, " axes.");
  }
  return items;
}

class Groups {
 public:
  Groups(const TensorList& x, const TensorList& weight, const TensorList& bias, Cut cut,
         int64_t count, bool one_output, bool stacks, const TensorList& out)
      : x_(x),
        cut_(cut),
        cuts_weight_(cut == Cut::Inner && weight.size() == 1),
        joins_rows_(one_output && !stacks),
        weight_(cuts_weight_ ? weight : unstacked(weight, 2, count, "weight")),
        bias_(bias.empty() ? bias : unstacked(bias, 1, count, "bias")),
        out_(one_output && stacks ? unstacked(out, x[0].rank(), count, "out") : out) {
    const int64_t outputs = one_output ? 1 : count;
    if (std::ssize(out) != outputs) {
      refuse("out has ", out.size(), " tensors, but must have ", outputs, '.');
    }
    if (cut != Cut::None && x[0].rank() != 2) {
      refuse("x has shape ", x[0].shape, ", but must have 2 axes where groupList cuts it.");
    }
    if (cuts_weight_) require_shape(weight[0], {x[0].shape[1], weight[0].shape.back()});
    if (!joins_rows_) return;
    Dims shape = x[0].shape;
    shape[shape.size() - 1] = weight_[0].shape[1];
    for (size_t group = 1; group < x.size(); ++group) shape[0] += x[group].shape[0];
    require_shape(out[0], shape);
  }

  // What groupList cuts.
  int64_t length() const { return x_[0].shape[cut_ == Cut::Inner ? 1 : 0]; }

  // Of the cut axis, or without a cut of the joined output.
  Plan multiply(int64_t group, int64_t start, int64_t size) const {
    const Tensor rows =
        cut_ == Cut::None ? x_[group] : x_[0].narrow(cut_ == Cut::Inner ? 1 : 0, start, size);
    return linear(rows, cuts_weight_ ? weight_[0].narrow(0, start, size) : weight_[group],
                  bias_.empty() ? std::nullopt : OptionalTensor(bias_[group]),
                  joins_rows_ ? out_[0].narrow(0, start, size) : out_[group]);
  }

  // The size that the first phase checks a group with, before groupList can be read.
  int64_t assumed_size(int64_t group) const {
    const bool given = cut_ == Cut::Rows && !joins_rows_ && out_[group].rank() > 0;
    return given ? std::min(out_[group].shape[0], length()) : 0;
  }

  Plan clear_rows_from(int64_t start) const {
    return joins_rows_ ? inplace_zero(out_[0].narrow(0, start, length() - start)) : Plan();
  }

 private:
  TensorList x_;
  Cut cut_;
  bool cuts_weight_;
  bool joins_rows_;
  TensorList weight_;
  TensorList bias_;
  TensorList out_;
};

void multiply_listed(const Memory& memory, const Groups& groups, std::span<const int64_t> list,
                     bool lists_sizes) {
  std::vector<int64_t> starts{0};
  for (const int64_t entry : list) {
    const int64_t start = starts.back();
    const int64_t base = lists_sizes ? 0 : start;
    if (entry < base || entry - base > groups.length() - start) {
      fail(Status::KernelFault, "groupList is [", join(list), "], but must hold ",
           lists_sizes ? "sizes" : "cumulative ends", " within ", groups.length(), '.');
    }
    starts.push_back(start + entry - base);
  }
  for (int64_t group = 0; group < std::ssize(list); ++group) {
    memory.run(groups.multiply(group, starts[group], starts[group + 1] - starts[group]));
  }
  memory.run(groups.clear_rows_from(starts.back()));
}

}  // namespace

Plan grouped_matmul_v5(const TensorList& x, const TensorList& weight, const TensorList& bias,
                       const TensorList& scale, const TensorList& offset,
                       const TensorList& antiquant_scale, const TensorList& antiquant_offset,
                       const TensorList& per_token_scale, const OptionalTensor& group_list,
                       const TensorList& activation_input, const TensorList& activation_quant_scale,
                       const TensorList& activation_quant_offset, int64_t split_item,
                       int64_t group_type, int64_t group_list_type, int64_t act_type,
                       std::span<const int64_t> /*tuning_config*/, const TensorList& out,
                       const TensorList& activation_out,
                       const TensorList& dynamic_quant_scale_out) {
  if (x.empty() || weight.empty()) refuse("x and weight must each hold at least one tensor.");
  if (group_type == 1) refuse("groupType is 1, but must be -1, 0 or 2.");
  for (const TensorList* list :
       {&scale, &offset, &antiquant_scale, &antiquant_offset, &per_token_scale, &activation_input,
        &activation_quant_scale, &activation_quant_offset, &activation_out,
        &dynamic_quant_scale_out}) {
    if (!list->empty()) lacks(list->front().name, " is not implemented.");
  }
  if (act_type != 0) lacks("actType is ", act_type, ", but only 0 is implemented.");
  for (const TensorList* list : {&x, &weight}) {
    for (const Tensor& tensor : *list) require_dtype(tensor, x[0].dtype);
  }

  const Cut cut = x.size() == 1 ? static_cast<Cut>(group_type) : Cut::None;
  const Tensor sizes = group_list.value_or(Tensor{});
  if (cut != Cut::None && (!group_list || sizes.numel() == 0)) {
    refuse("groupType ", group_type, " with a single x needs groupList.");
  }
  const int64_t count = cut == Cut::None ? std::ssize(x) : sizes.numel();
  const Groups groups(x, weight, bias, cut, count, split_item >= 2, group_type == 2, out);
  Plan plan;
  if (cut == Cut::None) {
    for (int64_t group = 0, start = 0; group < count; start += x[group++].shape[0]) {
      plan.append(groups.multiply(group, start, x[group].shape[0]));
    }
    return plan;
  }
  for (int64_t group = 0; group < count; ++group) {
    plan.reserve(groups.multiply(group, 0, groups.assumed_size(group)));
  }
  const Tensor list = plan.contiguous(sizes, DType::Int64);
  plan.then([=](const Memory& memory) {
    multiply_listed(memory, groups, std::span(memory(list).as<const int64_t>(), count),
                    group_list_type == 1);
  });
  return plan;
}

Plan grouped_matmul(const TensorList& x, const TensorList& weight, const TensorList& bias,
                    const TensorList& scale, const TensorList& offset,
                    const TensorList& antiquant_scale, const TensorList& antiquant_offset,
                    std::span<const int64_t> group_list, int64_t split_item,
                    const TensorList& out) {
  Plan plan;
  OptionalTensor ends;
  if (!group_list.empty()) {
    ends = plan.scratch(DType::Int64, {std::ssize(group_list)});
    plan.then([ends, given = std::vector(group_list.begin(), group_list.end())](
                  const Memory& memory) { std::ranges::copy(given, memory(ends).as<int64_t>()); });
  }
  const Cut cut = ends ? Cut::Rows : Cut::None;
  plan.append(grouped_matmul_v5(x, weight, bias, scale, offset, antiquant_scale, antiquant_offset,
                                {}, ends, {}, {}, {}, split_item, static_cast<int64_t>(cut), 0, 0,
                                {}, out, {}, {}));
  return plan;
}

}  // namespace hostnpu::ops
