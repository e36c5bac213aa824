// Where a card differs from PyTorch. By default a difference is a finding and the call goes on; in
// strict mode the call does what it would on the card.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include "torch/device/rows.h"
#include "torch/rules/tables.h"

namespace hostnpu::backend {

inline constexpr int64_t kMaxOperatorRank = 8;

// Marks the calls that a kernel makes. They are our way of doing the work and not a card's, so no
// chip rule applies to them.
class InsideKernel {
 public:
  InsideKernel() { ++depth_; }
  ~InsideKernel() { --depth_; }
  InsideKernel(const InsideKernel&) = delete;
  InsideKernel& operator=(const InsideKernel&) = delete;

  static bool active() { return depth_ > 0; }

 private:
  static inline thread_local int depth_ = 0;
};

// One operator's rules on the simulated chip.
class ChipRules {
 public:
  // The result is never destroyed.
  static const ChipRules& of(const c10::OperatorHandle& op);

  // A quick test for each device tensor. If none passes it, `apply` would do nothing.
  bool concern(const at::Tensor& tensor) const {
    return (noteworthy_ >> static_cast<int>(tensor.scalar_type()) & 1) != 0 ||
           tensor.dim() > kMaxOperatorRank || tensor.layout() != c10::kStrided;
  }

  // Whether the aclnn operator would not take it, because a card refuses its dtype or our kernel
  // lacks that for the first tensor. Asking here costs far less than a first phase that fails.
  bool needs_host(const at::Tensor& tensor, bool first) const {
    return ((first ? refused_ | lacking_ : refused_) >> static_cast<int>(tensor.scalar_type()) &
            1) != 0;
  }

  void apply(c10::ArrayRef<c10::IValue> arguments) const;

 private:
  using Dtypes = uint64_t;  // A bit for each ScalarType.

  explicit ChipRules(const c10::OperatorHandle& op);

  void read_row(const Row& row);

  // Whether a card would refuse the tensor. That is reported, unless the kernel is about to.
  bool refuses(const c10::Argument& argument, const at::Tensor& tensor) const;
  void report_fallback() const;
  void report_if_untested(const at::Tensor& tensor) const;

  c10::OperatorHandle op_;
  std::string name_;
  std::vector<std::pair<Dtypes, std::string_view>> refusals_;  // With their sources.
  Dtypes refused_ = 0;
  Dtypes lacking_ = 0;
  Dtypes unlisted_ = 0;
  Dtypes noteworthy_ = 0;
  bool falls_back_;
  bool refuses_rank_itself_;
  bool takes_sparse_;
};

// Reports a difference, unless the mode is strict. Then the caller has to act as the card does.
[[nodiscard]] bool tolerate(const std::string& finding);

// The rule for a copy within a device, which is not a call of a gated operator.
void check_copy_rank(const at::Tensor& destination, const at::Tensor& source);

inline bool is_channels_last(std::optional<c10::MemoryFormat> format) {
  return format == c10::MemoryFormat::ChannelsLast || format == c10::MemoryFormat::ChannelsLast3d;
}

// Refuses channels-last formats in the name of `call`, and lets the others through.
void check_memory_format(const char* call, std::optional<c10::MemoryFormat> format);

}  // namespace hostnpu::backend
