// The limits of the runtime and of the operator API. docs/settings.md says what happens past each,
// and a test keeps its figures equal to these.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hostnpu::runtime {

inline constexpr uint64_t kKiB = 1024;
inline constexpr uint64_t kMiB = 1024 * kKiB;
inline constexpr uint64_t kGiB = 1024 * kMiB;
inline constexpr uint64_t kTiB = 1024 * kGiB;

inline constexpr int kMaxDevices = 64;
// Of a device's capacity, of a pinned allocation and of a reserved address range.
inline constexpr uint64_t kMaxMemoryBytes = kTiB;

// Default streams count, so this bounds contexts too. The limit on events is in FamilyInfo.
inline constexpr int kMaxStreamsPerDevice = 1024;
// The streams that a device's graphs hold, together with those above.
inline constexpr int kMaxStreamsWithGraphs = 1984;
// Waiting on one blocked stream, or for one thread's aclrtProcessReport.
inline constexpr size_t kMaxQueuedTasks = 65536;

// Of each kind of descriptor, and of executors.
inline constexpr uint32_t kMaxLiveObjects = 1 << 24;
// A descriptor may have more axes than the kMaxRank that operators take.
inline constexpr uint64_t kMaxDescribedRank = 64;
inline constexpr uint64_t kMaxArraySize = 1 << 20;
// A view holds and spans fewer, so that a count of its bits fits in 64 bits for every dtype.
inline constexpr int64_t kMaxElements = int64_t{1} << 54;
inline constexpr uint64_t kMaxWorkspaceBytes = uint64_t{1} << 56;

// Between two drains of one trace.
inline constexpr size_t kMaxTraceLaunches = 1'000'000;
inline constexpr size_t kMaxFindings = 10'000;
// Distinct names of launches.
inline constexpr size_t kMaxLaunchNames = 65536;
// Of a finding's message, and of all of a thread's recent error messages.
inline constexpr size_t kMaxMessageBytes = 4096;

// What the race checker remembers. Past these it forgets the oldest, and may miss a race.
inline constexpr size_t kMaxAccessesPerLog = 8192;
inline constexpr size_t kMaxAccesses = 262'144;
inline constexpr size_t kMaxWatchedTransfers = 1024;

// How exactly it compares two strided operands. Past these it may miss a race.
inline constexpr int kMaxStridedAxes = 3;
inline constexpr int kMaxOverlapSteps = 100'000;

}  // namespace hostnpu::runtime
