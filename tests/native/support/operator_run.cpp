// Takes an OperatorCall through the C API.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <deque>
#include <memory>

#include "support/elements.h"
#include "support/operator_call.h"

namespace hostnpu::test {
namespace {

using Kind = Argument::Kind;

constexpr int64_t kMostElements = 1 << 17;
constexpr int64_t kMostBytes = 8 << 20;

// A number that the dtype cannot hold would be the caller's undefined behaviour, not the library's.
void write_number(std::span<std::byte> bytes, DType dtype, int64_t index, double value) {
  if (bits_of(dtype) % 4 != 0 || bits_of(dtype) == 0) return;
  const bool integral = category_of(dtype) == Category::Integer;
  if (integral) value = std::isnan(value) ? 0 : std::clamp(value, -0x1p63, 0x1p63 - 1024);
  write_element(bytes, dtype, index, value);
}

aclScalar* create_scalar(const Argument& argument) {
  std::array<std::byte, 16> bytes{};
  write_number(bytes, argument.dtype, 0, argument.real);
  return aclCreateScalar(bytes.data(), static_cast<aclDataType>(argument.dtype));
}

// The handles of one call.
class Descriptors {
 public:
  // `addresses` has one for each tensor.
  Descriptors(const OperatorCall& call, std::span<void* const> addresses)
      : call_(call), addresses_(addresses) {
    for (const Argument& argument : call.arguments) {
      void* const handle = create(argument);
      handles_.push_back(argument.is_null ? nullptr : handle);
    }
  }

  int first_phase(uint64_t* workspace_size, aclOpExecutor** executor) const {
    return call_.entry->first_phase(call_.arguments, handles_, workspace_size, executor);
  }

 private:
  template <class Handle>
  Handle* own(Handle* handle, aclnnStatus (*destroy)(const Handle*)) {
    owned_.emplace_back(handle, destroy);
    return handle;
  }

  void* create(const Argument& argument) {
    std::vector<aclTensor*> items;
    items.reserve(argument.tensors.size());
    for (const TensorArgument& tensor : argument.tensors) {
      items.push_back(tensor.layout.describe(addresses_[next_tensor_++]));
    }
    const Ints& ints = argument.ints;
    switch (argument.kind) {
      case Kind::Tensor:
        return items.empty() ? nullptr : own(items[0], aclDestroyTensor);
      case Kind::TensorList:
        return own(aclCreateTensorList(items.data(), items.size()), aclDestroyTensorList);
      case Kind::Scalar:
        return own(create_scalar(argument), aclDestroyScalar);
      case Kind::ScalarList: {
        const std::array scalars{create_scalar(argument), create_scalar(argument)};
        return own(aclCreateScalarList(scalars.data(), scalars.size()), aclDestroyScalarList);
      }
      case Kind::FloatArray: {
        const std::vector<float> values(ints.begin(), ints.end());
        return own(aclCreateFloatArray(values.data(), values.size()), aclDestroyFloatArray);
      }
      case Kind::IntArray:
        return own(aclCreateIntArray(ints.data(), ints.size()), aclDestroyIntArray);
      case Kind::BoolArray: {
        const std::vector<char> flags(ints.begin(), ints.end());
        return own(aclCreateBoolArray(reinterpret_cast<const bool*>(flags.data()), flags.size()),
                   aclDestroyBoolArray);
      }
      default:
        return const_cast<char*>(argument.text.c_str());
    }
  }

  const OperatorCall& call_;
  std::span<void* const> addresses_;
  size_t next_tensor_ = 0;
  std::vector<void*> handles_;
  std::vector<std::shared_ptr<void>> owned_;
};

struct Use {
  const Layout* layout;
  bool reads;
  bool writes;
  size_t owner;  // The tensor whose memory it is in.
};

std::vector<Use> uses_of(const OperatorCall& call) {
  std::vector<Use> uses;
  for (const Argument& argument : call.arguments) {
    for (const auto& [layout, shares] : argument.tensors) {
      uses.push_back({&layout, argument.parameter->reads,
                      argument.parameter->writes && !argument.is_null,
                      shares && *shares < uses.size() ? uses[*shares].owner : uses.size()});
    }
  }
  return uses;
}

// A tensor of an unknown dtype is a null handle, which an optional parameter accepts.
bool can_be_laid_out(const Use& use) {
  const Layout& layout = *use.layout;
  const auto negative = [](int64_t value) { return value < 0; };
  return bits_of(layout.dtype) != 0 && std::ranges::none_of(layout.shape, negative) &&
         layout.offset >= 0 && std::ranges::none_of(layout.strides, negative) &&
         layout.elements() <= kMostElements && layout.bytes() <= kMostBytes;
}

// Each tensor starts at another place in the data.
void fill(Bytes& bytes, const Layout& layout, const Values& data, size_t start) {
  const size_t size = size_of(layout.dtype);
  const Ints positions = layout.positions();
  for (size_t index = 0; index < positions.size(); ++index) {
    if (index < data.size() || bits_of(layout.dtype) < 8) {
      write_number(bytes, layout.dtype, positions[index], data[(start + index) % data.size()]);
    } else {
      std::memmove(&bytes[positions[index] * size], &bytes[positions[index - data.size()] * size],
                   size);
    }
  }
}

Values read_values(const Bytes& bytes, const Layout& layout) {
  Values values;
  for (const int64_t position : layout.positions()) {
    values.push_back(read_element(bytes, layout.dtype, position));
  }
  return values;
}

void erase_elements(Bytes& bytes, const Layout& layout) {
  const int64_t bits = bits_of(layout.dtype);
  if (layout.strides.empty() && layout.offset == 0 && bits >= 8) {
    std::fill_n(bytes.begin(), layout.bytes(), std::byte{});
    return;
  }
  for (const int64_t position : layout.positions()) write_element(bytes, layout.dtype, position, 0);
}

}  // namespace

Outcome OperatorCall::plan() const {
  const std::vector<void*> addresses(uses_of(*this).size());
  uint64_t workspace_size = 0;
  aclOpExecutor* executor = nullptr;
  const Descriptors descriptors(*this, addresses);
  recent_message();
  Outcome outcome{descriptors.first_phase(&workspace_size, &executor), recent_message()};
  outcome.workspace_size = workspace_size;
  if (outcome.status == 0) ok(aclDestroyAclOpExecutor(executor));
  return outcome;
}

Outcome OperatorCall::run(const RunOptions& options) const {
  const std::vector<Use> uses = uses_of(*this);
  Outcome outcome = plan();
  if (outcome.status != 0 || outcome.workspace_size > kMostBytes) return outcome;
  if (!std::ranges::all_of(uses, can_be_laid_out)) return outcome;

  std::vector<Bytes> before(uses.size());
  for (size_t index = 0; index < uses.size(); ++index) {
    const Use& use = uses[index];
    Bytes& bytes = before[use.owner];
    bytes.resize(std::max<size_t>(bytes.size(), use.layout->bytes()), options.stale);
    if (use.reads && !bytes.empty()) fill(bytes, *use.layout, options.data, index);
  }
  std::deque<GuardedMemory> memory;
  std::vector<void*> addresses;
  for (const Use& use : uses) {
    const Bytes& bytes = before[memory.size()];
    memory.emplace_back(bytes.size()).upload(bytes);
    addresses.push_back(memory[use.owner].address());
  }

  aclOpExecutor* executor = nullptr;
  const int status = Descriptors(*this, addresses).first_phase(&outcome.workspace_size, &executor);
  // The plan had no addresses, and so could not refuse outputs that overlap.
  const auto shares = [&](const Use& use) { return &uses[use.owner] != &use; };
  if (status != 0 && std::ranges::any_of(uses, shares)) return {status, recent_message()};
  ok(status);
  outcome.status = launch_and_wait(entry->second_phase, outcome.workspace_size, executor,
                                   options.stream, options.stale);
  outcome.message = recent_message();
  outcome.launched = true;

  std::vector<Bytes> now;
  now.reserve(memory.size());
  for (const GuardedMemory& one : memory) now.push_back(one.download());
  for (const Use& use : uses) {
    if (!use.writes) continue;
    if (options.reads_values) outcome.values.push_back(read_values(now[use.owner], *use.layout));
    erase_elements(now[use.owner], *use.layout);
    erase_elements(before[use.owner], *use.layout);
  }
  if (now != before) fail_test(concat("more than the outputs changed: ", *this), Where::current());
  return outcome;
}

}  // namespace hostnpu::test
