#include "support/device_tensor.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "support/elements.h"
#include "support/fixtures.h"

// Null unless the address sanitizer is linked.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" [[gnu::weak]] void __asan_poison_memory_region(const volatile void*, size_t);
extern "C" [[gnu::weak]] void __asan_unpoison_memory_region(const volatile void*, size_t);
// NOLINTEND(bugprone-reserved-identifier)

namespace hostnpu::test {
namespace {

constexpr size_t kGuardBytes = 512;
constexpr int kGuardValue = 0x5C;

int64_t multiply_add(int64_t a, int64_t b, int64_t c) {
  int64_t result = 0;
  const bool overflows =
      __builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result);
  return overflows ? INT64_MAX : result;
}

}  // namespace

GuardedMemory::GuardedMemory(size_t size)
    : size_(size), allocation_(device_memory(size + (2 * kGuardBytes))) {
  void* host = nullptr;
  ok(hostnpuGetHostPointer(allocation_, size + (2 * kGuardBytes), &host));
  host_ = static_cast<std::byte*>(std::memset(host, kGuardValue, size + (2 * kGuardBytes)));
  set_poisoned(true);
}

GuardedMemory::~GuardedMemory() {
  set_poisoned(false);
  aclrtFree(allocation_);
}

void* GuardedMemory::address() const { return allocation_ + kGuardBytes; }

void GuardedMemory::set_poisoned(bool poisoned) const {
  const auto mark = poisoned ? __asan_poison_memory_region : __asan_unpoison_memory_region;
  if (mark == nullptr) return;
  mark(host_, kGuardBytes);
  mark(host_ + kGuardBytes + size_, kGuardBytes);
}

void GuardedMemory::upload(std::span<const std::byte> bytes) {
  ok(aclrtMemcpy(address(), size_, bytes.data(), bytes.size(), ACL_MEMCPY_HOST_TO_DEVICE));
}

Bytes GuardedMemory::download() const {
  Bytes bytes(size_);
  ok(aclrtMemcpy(bytes.data(), size_, address(), size_, ACL_MEMCPY_DEVICE_TO_HOST));
  static const Bytes kGuard(kGuardBytes, std::byte{kGuardValue});
  set_poisoned(false);
  expect(std::memcmp(host_, kGuard.data(), kGuardBytes) == 0);
  expect(std::memcmp(host_ + kGuardBytes + size_, kGuard.data(), kGuardBytes) == 0);
  set_poisoned(true);
  return bytes;
}

Ints Layout::positions() const {
  Ints found(elements());
  for (int64_t index = 0; index < std::ssize(found); ++index) {
    int64_t position = strides.empty() ? index : 0;
    int64_t rest = index;
    for (size_t axis = strides.size(); axis-- > 0; rest /= shape[axis]) {
      position += rest % shape[axis] * strides[axis];
    }
    found[index] = offset + position;
  }
  return found;
}

int64_t Layout::elements() const {
  int64_t count = 1;
  for (const int64_t size : shape) count = multiply_add(count, size, 0);
  return count;
}

int64_t Layout::bytes() const {
  if (elements() == 0) return 0;
  int64_t span = strides.empty() ? elements() : 1;
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    span = multiply_add(shape[axis] - 1, strides[axis], span);
  }
  const int64_t bits = multiply_add(multiply_add(offset, 1, span), bits_of(dtype), 7);
  return bits == INT64_MAX ? bits : bits / 8;
}

Layout Layout::scattered() const {
  Layout result{dtype, shape, {}, 3, format};
  int64_t stride = 2;
  for (const int64_t size : shape) {
    result.strides.push_back(stride);
    stride = multiply_add(stride, size, 1);
  }
  return result;
}

aclTensor* Layout::describe(void* address) const {
  return aclCreateTensor(shape.data(), shape.size(), static_cast<aclDataType>(dtype),
                         strides.empty() ? nullptr : strides.data(), offset, format, nullptr, 0,
                         address);
}

DeviceTensor::DeviceTensor(Layout layout, const Values& values)
    : layout_(std::move(layout)),
      memory_(layout_.bytes()),
      descriptor_(layout_.describe(memory_.address()), aclDestroyTensor) {
  if (values.empty()) return;
  Bytes bytes = memory_.download();
  size_t next = 0;
  for (const int64_t position : layout_.positions()) {
    write_element(bytes, layout_.dtype, position, values[next++ % values.size()]);
  }
  memory_.upload(bytes);
}

Values DeviceTensor::values() const {
  const Bytes bytes = memory_.download();
  Values found;
  for (const int64_t position : layout_.positions()) {
    found.push_back(read_element(bytes, layout_.dtype, position));
  }
  return found;
}

int launch_and_wait(SecondPhase second, uint64_t workspace_size, aclOpExecutor* executor,
                    aclrtStream stream, std::byte stale) {
  GuardedMemory workspace(workspace_size);
  ok(aclrtMemset(workspace.address(), workspace_size, static_cast<int>(stale), workspace_size));
  if (const int status = second(workspace.address(), workspace_size, executor, stream)) {
    aclDestroyAclOpExecutor(executor);
    return status;
  }
  const int status = aclrtSynchronizeStream(stream);
  workspace.download();
  return status;
}

}  // namespace hostnpu::test
