#include "torch/device/generator.h"

#include <ATen/EmptyTensor.h>

#include <array>
#include <cstring>
#include <mutex>
#include <random>

#include "torch/device/devices.h"
#include "torch/device/effects.h"
#include "torch/device/graph.h"
#include "torch/device/streams.h"

namespace hostnpu::backend {
namespace {

constexpr int64_t kOffsetAlignment = 4;

static_assert(sizeof(RandomState) == 16, "Checkpoints hold these bytes, in torch_npu's layout");

// As for every generator, callers hold `mutex_`.
class Generator final : public c10::GeneratorImpl {
 public:
  Generator(c10::DeviceIndex device, RandomState state)
      : GeneratorImpl({kDeviceType, device}, c10::DispatchKeySet(c10::DispatchKey::PrivateUse1)),
        state_(state) {}

  uint64_t current_seed() const override { return state_.seed; }
  void set_current_seed(uint64_t seed) override { assign({seed, 0}); }
  uint64_t get_offset() const override { return state_.offset; }
  void set_offset(uint64_t offset) override { assign({state_.seed, static_cast<int64_t>(offset)}); }

  uint64_t seed() override {
    set_current_seed(c10::detail::getNonDeterministicRandom(/*is_cuda=*/true));
    return state_.seed;
  }

  c10::intrusive_ptr<c10::TensorImpl> get_state() const override {
    const at::TensorBase bytes = at::detail::empty_cpu({sizeof state_}, c10::kByte);
    std::memcpy(bytes.mutable_data_ptr(), &state_, sizeof state_);
    return bytes.getIntrusivePtr();
  }

  void set_state(const c10::TensorImpl& bytes) override {
    at::detail::check_rng_state(bytes);
    TORCH_CHECK(bytes.numel() == sizeof state_ || bytes.numel() == sizeof state_.seed,
                "RNG state is wrong size: an npu generator's has ", sizeof state_,
                " bytes (a seed and an offset), or only the seed, but got ", bytes.numel());
    RandomState state{};
    std::memcpy(&state, bytes.data(), bytes.numel());
    assign(state);
  }

 private:
  void assign(RandomState state) {
    TORCH_CHECK(state.offset >= 0 && state.offset % kOffsetAlignment == 0,
                "The offset of an npu generator must be a non-negative multiple of ",
                kOffsetAlignment, ", but got ", state.offset);
    TORCH_CHECK(state.seed == state_.seed || !Graph::any_capturing() ||
                    Graph::capturing(current_torch_stream(-1)) == nullptr,
                "The seed of an npu generator cannot change during a graph capture. Set it before "
                "the capture, or before a replay.");
    state_ = state;
  }

  Generator* clone_impl() const override { return new Generator(device_.index(), state_); }

  RandomState state_;
};

// Made for every possible device, so that seeding need not wait for the count to be known. Never
// destroyed, as Python may hold them past the end of the program.
std::array<at::Generator, kMaxDevices>& default_generators() {
  static auto* const generators = [] {
    auto* made = new std::array<at::Generator, kMaxDevices>;
    std::mt19937_64 seeds(c10::detail::getNonDeterministicRandom());
    for (c10::DeviceIndex device = 0; device < kMaxDevices; ++device) {
      // 53 bits, as PyTorch's own fresh seeds have, so that one survives a trip through a double.
      (*made)[device] = at::make_generator<Generator>(device, RandomState{seeds() >> 11, 0});
    }
    return made;
  }();
  return *generators;
}

}  // namespace

Draw next_draw(const std::optional<at::Generator>& generator, c10::DeviceIndex device,
               int64_t increment) {
  note_effect();
  const at::Generator& source =
      generator && generator->defined() ? *generator : default_generator(device);
  TORCH_CHECK(source.device().type() == kDeviceType, "Expected a '", kDeviceType,
              "' device type for generator but found '", source.device().type(), "'");
  const int64_t step = (increment + kOffsetAlignment - 1) / kOffsetAlignment * kOffsetAlignment;
  if (Graph* const graph = Graph::capturing(current_torch_stream(device))) {
    return graph->draw(source, step);
  }
  c10::GeneratorImpl& impl = *source.unsafeGetGeneratorImpl();
  const std::lock_guard lock(impl.mutex_);
  const uint64_t offset = impl.get_offset();
  impl.set_offset(offset + step);
  return {{impl.current_seed(), static_cast<int64_t>(offset)}};
}

const at::Generator& default_generator(c10::DeviceIndex device) {
  return default_generators()[resolve_device(device)];
}

at::Generator new_generator(c10::DeviceIndex device) {
  return at::make_generator<Generator>(resolve_device(device),
                                       RandomState{c10::default_rng_seed_val, 0});
}

void seed_default_generators(uint64_t seed) {
  for (at::Generator& generator : default_generators()) {
    const std::lock_guard lock(generator.mutex());
    generator.set_current_seed(seed);
  }
}

}  // namespace hostnpu::backend
