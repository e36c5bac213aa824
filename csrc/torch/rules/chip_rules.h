// One operator's rules on the simulated chip.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include <span>

#include "torch/device/rows.h"
#include "torch/rules/bound_rule.h"
#include "torch/rules/formats.h"
#include "torch/rules/modes.h"
#include "torch/rules/tables.h"

namespace hostnpu::backend {

class ChipRules {
 public:
  // The result is never destroyed.
  static const ChipRules& of(const c10::OperatorHandle& op);

  // A quick test for each device tensor. If none passes it, `check_tensors` would do nothing.
  bool concern(const at::Tensor& tensor) const {
    return (noteworthy_ >> static_cast<int>(tensor.scalar_type()) & 1) != 0 ||
           tensor.dim() > kMaxOperatorRank || tensor.layout() != c10::kStrided ||
           (refuses_tiled_ && is_tiled(tensor));
  }

  // Whether the aclnn operator would not take it, because a card refuses its dtype or our kernel
  // lacks that for the first tensor. Asking here costs far less than a first phase that fails.
  bool needs_host(const at::Tensor& tensor, size_t position, bool first) const {
    const Dtypes unfit = first ? refused_[position] | lacking_ : refused_[position];
    return (unfit >> static_cast<int>(tensor.scalar_type()) & 1) != 0;
  }

  // The rules on each tensor's dtype, rank, layout and format.
  // `on_cpu`: the adapter's kernel takes this call to the CPU by itself.
  void check_tensors(c10::ArrayRef<c10::IValue> arguments, bool on_cpu = false) const;
  void report_fallback() const;

  // Whether a card would run this very call on the CPU.
  bool is_fallback() const { return falls_back_ && !InsideKernel::active(); }

  std::span<const BoundRule> call_rules() const { return call_rules_; }

 private:
  using Dtypes = uint64_t;  // A bit for each ScalarType.

  struct Refusal {
    size_t position;
    Dtypes dtypes;
    std::string_view source;
  };

  explicit ChipRules(const c10::OperatorHandle& op);

  void read_row(const Row& row);

  // Whether a card would refuse the tensor. That is reported, unless the kernel is about to.
  bool refuses(size_t position, const at::Tensor& tensor, bool on_cpu) const;
  void report_if_untested(const at::Tensor& tensor) const;

  c10::OperatorHandle op_;
  std::string name_;
  std::vector<Refusal> refusals_;
  std::vector<BoundRule> call_rules_;
  std::vector<Dtypes> refused_;  // By position.
  Dtypes lacking_ = 0;
  Dtypes unlisted_ = 0;
  Dtypes noteworthy_ = 0;
  bool falls_back_;
  bool refuses_rank_itself_;
  bool takes_any_rank_;
  bool takes_sparse_;
  bool refuses_tiled_;
};

}  // namespace hostnpu::backend
