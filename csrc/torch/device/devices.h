// Initialisation, and each thread's current device.
#pragma once

#include <c10/core/Device.h>

namespace hostnpu::backend {

inline constexpr c10::DeviceType kDeviceType = c10::DeviceType::PrivateUse1;
inline constexpr c10::DeviceIndex kMaxDevices = 64;

// Reads the settings for good and opens the devices. Cheap after the first success. A failure
// leaves nothing behind, so a corrected setting can be tried again.
void initialize();

// False again in a forked child, which has the parent's state but not its threads or their locks.
bool is_initialized();
bool is_in_bad_fork();

// These four do not initialise: autograd calls them in programs that never use the device.
c10::DeviceIndex device_count();  // Throws on a bad setting.
c10::DeviceIndex current_device();
void set_current_device_unchecked(c10::DeviceIndex device) noexcept;
c10::DeviceIndex resolve_device(c10::DeviceIndex device);  // -1 is the current one; checks others.

// Initialises, resolves `device` and makes it the one that this thread's ACL calls go to.
c10::DeviceIndex bind_device(c10::DeviceIndex device);

void synchronize_device(c10::DeviceIndex device);

// Autograd starts a thread for each device at the first backward pass, even one on the CPU, and
// never more. The settings may add devices later. A thread that uses one runs its own passes.
void note_autograd_threads(c10::DeviceIndex count) noexcept;

}  // namespace hostnpu::backend
