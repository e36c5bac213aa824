// How an operator's work reaches a stream.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "base/dtype.h"

namespace hostnpu::runtime {

enum class Access : uint8_t { Read = 1, Write = 2, ReadWrite = 3 };

// A view of device memory that a launch touches. The bounds check, the trace and the race checker
// all work from this. An operand with no elements touches nothing, whatever its address.
struct Operand {
  std::string_view name;  // The parameter, for messages. Static storage.
  const void* address;    // The byte that holds the first element.
  size_t bytes;           // From `address` to the end of the last element.
  DType dtype;
  std::span<const int64_t> shape;
  std::span<const int64_t> strides;  // In elements, none negative.
  Access access;
};

struct Launch {
  std::string_view name;  // "aclnnMul". Static storage.
  std::span<const Operand> operands;
  const void* workspace = nullptr;
  size_t workspace_bytes = 0;
};

class Work {
 public:
  virtual ~Work() = default;

  // `operands` has the host pointer of each operand's address, in the launch's order (null for an
  // empty one). An Error thrown from here is a kernel fault.
  virtual void run(std::span<std::byte* const> operands, std::byte* workspace) const = 0;
};

// Runs `work` in the order of `stream` (an aclrtStream; null for the default one): at once and on
// this thread, unless something ahead blocks the stream. `launch` need only outlive the call.
//
// Throws if the stream or the thread's context is not valid. An operand or workspace outside its
// allocation runs nothing and is a fault of the stream, as is an Error from `work`; as on a card,
// the next synchronisation reports it.
void submit(void* stream, const Launch& launch, std::shared_ptr<const Work> work);

}  // namespace hostnpu::runtime
