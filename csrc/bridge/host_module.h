// What the core library asks of the module that runs host programs. The module is built on PyTorch,
// and the core must not be, so this is all that they know of each other.
#pragma once

#include <complex>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "acl/acl_base.h"
#include "base/error.h"

namespace hostnpu::bridge {

struct HostTensor {
  std::string_view name;
  aclDataType dtype;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  bool read;
  bool written;
  bool optional;
};

// A position among the call's tensors.
struct Slot {
  size_t index;
};

struct Argument {
  using List = std::vector<Argument>;
  std::variant<std::monostate, bool, int64_t, double, std::complex<double>, std::string,
               aclDataType, Slot, List>
      value;
};

struct Resize {
  size_t slot;
  std::vector<int64_t> shape;
};

// Both functions throw hostnpu::Error.
class HostCall {
 public:
  virtual ~HostCall() = default;

  // The outputs whose shapes depend on values.
  virtual std::vector<size_t> resized_slots() const = 0;

  // `hosts` has the first element of each tensor.
  virtual std::vector<Resize> run(std::span<std::byte* const> hosts) const = 0;
};

struct HostModule {
  // The first phase. It refuses what PyTorch would refuse whatever the tensors hold.
  std::shared_ptr<const HostCall> (*prepare)(std::string_view op, Argument::List arguments,
                                             std::vector<HostTensor> tensors);
  // Does for the vendor's adapter what our backend does for itself: it lends the kernels PyTorch's
  // threads, and reports the operators that fall back to the CPU.
  void (*serve_adapter)();
};

}  // namespace hostnpu::bridge

// The one symbol that the module exports.
extern "C" [[gnu::visibility("default")]] const hostnpu::bridge::HostModule hostnpu_host_module;
