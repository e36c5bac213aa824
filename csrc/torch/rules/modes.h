// What happens where a card differs from PyTorch. By default a difference is a finding and the call
// goes on; in strict mode the call does what it would on the card.
#pragma once

#include <ATen/core/Tensor.h>

#include "hostnpu/hostnpu.h"

namespace hostnpu::backend {

inline constexpr int64_t kMaxOperatorRank = 8;

// Holds for this thread while an object exists.
template <class Tag>
class Scope {
 public:
  Scope() { ++depth_; }
  ~Scope() { --depth_; }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  static bool active() { return depth_ > 0; }

 private:
  static inline thread_local int depth_ = 0;
};

// Marks the calls that a kernel makes. They are our way of doing the work and not a card's, so no
// chip rule applies to them.
using InsideKernel = Scope<struct InsideKernelTag>;

// Makes the factories ignore the strides that PyTorch's code asks for.
using ContiguousResults = Scope<struct ContiguousResultsTag>;

void report(hostnpuFindingKind kind, const std::string& message);

// Reports a difference, unless the mode is strict. Then the caller has to act as the card does.
[[nodiscard]] bool tolerate(const std::string& finding);

// Reports, or in strict mode raises, what an aclnn operator refuses.
void refuse_on_card(std::string_view op, const std::string& reason);
void refuse_rank(std::string_view op, std::string_view argument, int64_t rank);

// The rule for a copy within a device, which is not a call of a gated operator.
void check_copy_rank(const at::Tensor& destination, const at::Tensor& source);

inline bool is_channels_last(std::optional<c10::MemoryFormat> format) {
  return format == c10::MemoryFormat::ChannelsLast || format == c10::MemoryFormat::ChannelsLast3d;
}

// Refuses channels-last formats in the name of `call`, and lets the others through.
void check_memory_format(const char* call, std::optional<c10::MemoryFormat> format);

// `probe` tells whether a compiler's graph makes the current call, and not the program.
void set_compiled_graph_probe(bool (*probe)());
bool is_in_compiled_graph();

}  // namespace hostnpu::backend
