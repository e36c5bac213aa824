// Random state: a seed and an offset into its sequence, one pair per generator.
#pragma once

#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>

#include <cstdint>
#include <optional>

namespace hostnpu::backend {

struct RandomState {
  uint64_t seed;
  int64_t offset;
};

// What one random operator starts from. In a capture that is not known until the replay. The seed
// and an offset are then in device memory, and `state.offset` is added to that offset.
struct Draw {
  RandomState state{};
  at::Tensor seed{};
  at::Tensor offset{};

  bool is_captured() const { return seed.defined(); }
};

// What torch_npu advances by for dropout. Any step would do for a tensor of any size, since each
// offset names a sequence of its own.
inline constexpr int64_t kOffsetStep = 10;

// From `generator` or else the device's default one, whose offset then advances by `increment`
// rounded up to a multiple of 4. Refuses a generator of another device type.
Draw next_draw(const std::optional<at::Generator>& generator, c10::DeviceIndex device,
               int64_t increment);

// These do not initialise the backend.
const at::Generator& default_generator(c10::DeviceIndex device);
at::Generator new_generator(c10::DeviceIndex device);

// Seeds the default generator of every device that there may be. Does not initialise.
void seed_default_generators(uint64_t seed);

}  // namespace hostnpu::backend
