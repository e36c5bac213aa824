// One matmul for each group. Where groupList cuts the groups out of one tensor, a step reads it and
// makes their plans.
#include <vector>

#include "ops/checks.h"
#include "ops/codes.h"
#include "ops/fill.plans.h"
#include "ops/matmul.h"
#include "ops/product.plans.h"
#include "ops/quantized_product.h"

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

// What a product takes besides its two matrices. Each list is empty, or has every group's.
struct GroupTerms {
  TensorList bias;
  TensorList scale;
  TensorList antiquant_scale;
  TensorList antiquant_offset;
  TensorList per_token_scale;  // One for each x.

  GroupTerms by_group(int64_t groups) const {
    const auto split = [&](const TensorList& list) {
      if (list.empty()) return list;
      const bool stacked = list.size() == 1 && list[0].rank() > 1;
      return unstacked(list, list[0].rank() - (stacked ? 1 : 0), groups, list[0].name);
    };
    return {split(bias), split(scale), split(antiquant_scale), split(antiquant_offset),
            per_token_scale};
  }

  Plan product(int64_t group, const Tensor& x, const Tensor& weight,
               const OptionalTensor& row_scale, const Tensor& out) const {
    const auto of = [&](const TensorList& list) {
      return list.empty() ? std::nullopt : OptionalTensor(list[group]);
    };
    if (category_of(weight.dtype) == Category::Floating) return linear(x, weight, of(bias), out);
    if (x.rank() != 2) lacks("x has shape ", x.shape, ", but a quantised product needs 2 axes.");
    const Tensor codes = unpacked(weight, DType::Int4);
    if (x.dtype == DType::Int8)
      return integer_linear(x, codes, {of(scale), row_scale, of(bias)}, out);
    const Tensor factors =
        require_given(of(antiquant_scale), "antiquantScale", "for integer weights");
    const int64_t rows = factors.rank() == 2 ? factors.shape[0] : 1;
    return weight_quantized_linear(x, codes, factors, of(antiquant_offset), of(bias),
                                   rows > 1 ? codes.shape[0] / rows : 0, out);
  }
};

// The dtypes must make one of the three products: floating, integer, or with integer weights.
void check_product_kind(const TensorList& x, const TensorList& weight, const GroupTerms& terms,
                        const TensorList& out) {
  const bool has_codes = category_of(weight[0].dtype) == Category::Integer;
  const bool is_integer = x[0].dtype == DType::Int8;
  for (const Tensor& each : x) require_dtype(each, x[0].dtype);
  for (const Tensor& each : weight) require_dtype(each, has_codes ? weight[0].dtype : x[0].dtype);
  if (is_integer && weight[0].dtype != DType::Int8)
    lacks("An int8 x with weights of ", weight[0].dtype, " is not implemented.");
  const auto allow = [](const TensorList& list, bool is_allowed, std::string_view needs) {
    if (!list.empty() && !is_allowed) refuse(list[0].name, " is given, but needs ", needs, '.');
  };
  allow(terms.scale, is_integer, "an int8 x");
  allow(terms.per_token_scale, is_integer && terms.per_token_scale.size() == x.size(),
        "as many int8 x");
  allow(terms.antiquant_scale, has_codes && !is_integer, "a floating x and integer weights");
  allow(terms.antiquant_offset, has_codes && !is_integer, "a floating x and integer weights");
  for (const Tensor& each : out) {
    if (is_integer && terms.scale.empty()) require_dtype(each, DType::Int32);
    if (!is_integer && category_of(each.dtype) != Category::Floating)
      require_dtype(each, x[0].dtype);
  }
  for (const Tensor& each : terms.bias) {
    if (!is_integer && each.dtype == DType::Int32) require_dtype(each, DType::Float);
  }
  for (size_t index = 0; index < terms.per_token_scale.size(); ++index) {
    require_shape(terms.per_token_scale[index], {x[index].shape[0]});
  }
}

class Groups {
 public:
  Groups(const TensorList& x, const TensorList& weight, const GroupTerms& terms, Cut cut,
         int64_t count, bool one_output, bool stacks, const TensorList& out)
      : x_(x),
        cut_(cut),
        cuts_weight_(cut == Cut::Inner && weight.size() == 1),
        joins_rows_(one_output && !stacks),
        weight_(cuts_weight_ ? weight : unstacked(weight, 2, count, "weight")),
        terms_(terms.by_group(count)),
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
    shape[shape.size() - 1] = unpacked(weight_[0], DType::Int4).shape[1];
    for (size_t group = 1; group < x.size(); ++group) shape[0] += x[group].shape[0];
    require_shape(out[0], shape);
  }

  // What groupList cuts.
  int64_t length() const { return x_[0].shape[cut_ == Cut::Inner ? 1 : 0]; }

  // Of the cut axis, or without a cut of the joined output.
  Plan multiply(int64_t group, int64_t start, int64_t size) const {
    const Tensor rows =
        cut_ == Cut::None ? x_[group] : x_[0].narrow(cut_ == Cut::Inner ? 1 : 0, start, size);
    OptionalTensor row_scale;
    if (!terms_.per_token_scale.empty()) {
      const Tensor& all = terms_.per_token_scale[cut_ == Cut::None ? group : 0];
      row_scale = cut_ == Cut::Rows ? all.narrow(0, start, size) : all;
    }
    return terms_.product(group, rows,
                          cuts_weight_ ? weight_[0].narrow(0, start, size) : weight_[group],
                          row_scale, joins_rows_ ? out_[0].narrow(0, start, size) : out_[group]);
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
  GroupTerms terms_;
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
                       const TensorList& scale, const TensorList& antiquant_scale,
                       const TensorList& antiquant_offset, const TensorList& per_token_scale,
                       const OptionalTensor& group_list, int64_t split_item, int64_t group_type,
                       int64_t group_list_type, const TensorList& out) {
  if (x.empty() || weight.empty()) refuse("x and weight must each hold at least one tensor.");
  if (group_type == 1) refuse("groupType is 1, but must be -1, 0 or 2.");
  const GroupTerms terms{bias, scale, antiquant_scale, antiquant_offset, per_token_scale};
  check_product_kind(x, weight, terms, out);

  const Cut cut = x.size() == 1 ? static_cast<Cut>(group_type) : Cut::None;
  const Tensor sizes = group_list.value_or(Tensor{});
  if (cut != Cut::None && (!group_list || sizes.numel() == 0)) {
    refuse("groupType ", group_type, " with a single x needs groupList.");
  }
  const int64_t count = cut == Cut::None ? std::ssize(x) : sizes.numel();
  const Groups groups(x, weight, terms, cut, count, split_item >= 2, group_type == 2, out);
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
                    const TensorList& scale, const TensorList& antiquant_scale,
                    const TensorList& antiquant_offset, std::span<const int64_t> group_list,
                    int64_t split_item, const TensorList& out) {
  Plan plan;
  OptionalTensor ends;
  if (!group_list.empty()) {
    ends = plan.scratch(DType::Int64, {std::ssize(group_list)});
    plan.then([ends, given = std::vector(group_list.begin(), group_list.end())](
                  const Memory& memory) { std::ranges::copy(given, memory(ends).as<int64_t>()); });
  }
  const Cut cut = ends ? Cut::Rows : Cut::None;
  plan.append(grouped_matmul_v5(x, weight, bias, scale, antiquant_scale, antiquant_offset, {}, ends,
                                split_item, static_cast<int64_t>(cut), 0, out));
  return plan;
}

}  // namespace hostnpu::ops
