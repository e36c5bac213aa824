// Copies and fills of plain bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/dtype.h"

namespace hostnpu::runtime {

enum class Direction : uint8_t { FromAddresses, HostToDevice, DeviceToHost, DeviceToDevice };

// `height` rows of `width` bytes.
struct Transfer {
  std::string_view name;  // The function, for findings. Static storage.
  void* destination;
  const void* source;  // Null for a fill.
  size_t width;
  size_t height = 1;
  size_t destination_pitch = 0;
  size_t source_pitch = 0;
  uint8_t fill = 0;
  DType dtype =
      DType::Float;  // What the bytes hold, from which a dry run tells whether to move them.
};

// Does it at once, and waits for no stream.
void transfer_now(const Transfer& transfer);

// Does it in the stream's order. If one side is the host's ordinary memory, which the program may
// change at once, this returns only when the stream has finished.
void transfer_on(void* stream, const Transfer& transfer, Direction direction);

}  // namespace hostnpu::runtime
