#include "torch/device/devices.h"

#include <c10/core/Allocator.h>
#include <c10/core/AutogradState.h>
#include <pthread.h>

#include <array>
#include <atomic>
#include <iostream>
#include <mutex>

#include "torch/client/status.h"
#include "torch/client/threads.h"
#include "torch/device/allocator_options.h"
#include "torch/device/block_cache.h"
#include "torch/device/chip.h"
#include "torch/device/options.h"

namespace hostnpu::backend {
namespace {

enum class Phase : uint8_t { Fresh, Ready, Forked };

std::atomic<Phase> phase = Phase::Fresh;
std::mutex opening;
hostnpuInfo fixed_info;
std::array<aclrtContext, kMaxDevices> contexts;
thread_local c10::DeviceIndex thread_device = 0;
std::atomic<c10::DeviceIndex> autograd_threads = kMaxDevices;

hostnpuInfo read_info() {
  hostnpuInfo info;
  check(hostnpuGetInfo(&info), "hostnpuGetInfo");
  return info;
}

void announce(const hostnpuInfo& info) {
  std::cerr << c10::str("hostnpu: simulating ", info.deviceCount, " x ", info.soc, " (",
                        c10::CachingAllocator::format_size(info.capacity), " each",
                        info.strict ? ", strict" : "", ") on the CPU",
                        options().dry ? ", in a dry run\n" : "\n");
}

void open_devices() {
  TORCH_CHECK(phase != Phase::Forked,
              "Cannot re-initialize NPU in forked subprocess. Start the process with 'spawn', or "
              "fork before the first use of the device.");
  const std::lock_guard lock(opening);
  if (phase == Phase::Ready) return;

  const hostnpuInfo info = read_info();
  TORCH_CHECK(info.deviceCount > 0,
              "No NPU is visible. ASCEND_RT_VISIBLE_DEVICES must list device numbers below "
              "HOSTNPU_DEVICES in ascending order, such as \"0,1\".");
  load_options(info);

  // A C library in this process may have been first.
  if (const aclError status = aclInit(nullptr); status == ACL_ERROR_REPEAT_INITIALIZE) {
    aclGetRecentErrMsg();
  } else {
    check(status, "aclInit");
  }
  for (int device = static_cast<int>(info.deviceCount) - 1; device >= 0; --device) {
    check(aclrtSetDevice(device), "aclrtSetDevice");
    check(aclrtGetCurrentContext(&contexts[device]), "aclrtGetCurrentContext");
  }
  if (options().forces_saturation) {
    check(aclrtSetDeviceSatMode(ACL_RT_OVERFLOW_MODE_SATURATION), "aclrtSetDeviceSatMode");
  }
  const double fraction = allocator_options().memory_fraction;
  for (uint32_t device = 0; device < info.deviceCount && fraction < 1; ++device) {
    const double limit = fraction * static_cast<double>(info.capacity);
    block_cache(static_cast<c10::DeviceIndex>(device)).set_limit(static_cast<size_t>(limit));
  }
  check(hostnpuSetParallelFor(parallel_for_kernels), "hostnpuSetParallelFor");
  fixed_info = read_info();
  pthread_atfork(nullptr, nullptr, [] { phase = Phase::Forked; });
  announce(fixed_info);
  phase = Phase::Ready;
}

}  // namespace

void initialize() {
  if (!is_initialized()) [[unlikely]] {
    open_devices();
  }
}

bool is_initialized() { return phase.load(std::memory_order_acquire) == Phase::Ready; }

bool is_in_bad_fork() { return phase.load(std::memory_order_acquire) == Phase::Forked; }

const hostnpuInfo& chip_info() {
  initialize();
  return fixed_info;
}

const hostnpuChipTraits& chip_traits() {
  initialize();
  static const hostnpuChipTraits& fixed = read_traits();
  return fixed;
}

const hostnpuChipTraits& read_traits() {
  const hostnpuChipTraits* traits = nullptr;
  check(hostnpuGetChipTraits(&traits), "hostnpuGetChipTraits");
  return *traits;
}

c10::DeviceIndex device_count() {
  const bool fixed = phase.load(std::memory_order_acquire) != Phase::Fresh;
  return static_cast<c10::DeviceIndex>(fixed ? fixed_info.deviceCount : read_info().deviceCount);
}

void note_autograd_threads(c10::DeviceIndex count) noexcept {
  if (count < autograd_threads) autograd_threads = count;
}

c10::DeviceIndex current_device() { return thread_device; }

void set_current_device_unchecked(c10::DeviceIndex device) noexcept { thread_device = device; }

c10::DeviceIndex resolve_device(c10::DeviceIndex device) {
  if (device == -1) device = thread_device;
  const c10::DeviceIndex count = device_count();
  TORCH_CHECK(device >= 0 && device < count, "Invalid device index: npu:", static_cast<int>(device),
              " does not exist, as the device count is ", static_cast<int>(count),
              " (see HOSTNPU_DEVICES and ASCEND_RT_VISIBLE_DEVICES).",
              error_line(ErrorCode::Value));
  return device;
}

c10::DeviceIndex bind_device(c10::DeviceIndex device) {
  initialize();
  device = resolve_device(device);
  if (device >= autograd_threads.load(std::memory_order_relaxed)) [[unlikely]] {
    c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
  }
  // Never skipped on our own memory of it: a C library may have switched this thread's device.
  check(aclrtSetCurrentContext(contexts[device]), "aclrtSetCurrentContext");
  return device;
}

void synchronize_device(c10::DeviceIndex device) {
  bind_device(device);
  check(aclrtSynchronizeDevice(), "aclrtSynchronizeDevice");
}

}  // namespace hostnpu::backend
