// Sees the host touch pinned memory that a transfer may still be using.
//
// The host's loads and stores call nothing, so they are found afterwards, by their marks:
// - A write changes a digest of the bytes, taken when the transfer ran.
// - Any touch of a page brings back its page-table entry, which is dropped after a download. The
//   data stays, because pinned memory is shared memory, and the runtime has a second view of it.
// Page protection would give the exact place, but would make system calls on the buffer fail.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "runtime/lock.h"
#include "runtime/race/history.h"

namespace hostnpu::runtime {

// The pinned side of a transfer.
struct PinnedRows {
  const std::byte* address;  // As the program sees it.
  const std::byte* host;     // The runtime's view.
  size_t pitch;
  size_t width;
  size_t height;
  // Whether the rest of the last page is padding, so that any touch of it is one of these bytes.
  bool ends_buffer;

  const std::byte* end() const { return address + (pitch * (height - 1)) + width; }
};

struct PinnedTransfer {
  PinnedRows rows;
  bool download;
  std::string_view name;
  const SourceLine* source;
  StreamName stream;
  size_t slot;
  Tick tick;
};

// Of the bytes that page tables cannot watch. Needs no lock.
size_t take_digest(const PinnedTransfer& transfer);

// Watches a transfer that has just run, until the host waits for it.
void watch(const Lock& lock, const PinnedTransfer& transfer, size_t digest);

// Each of these checks some watches and ends them: those that the host's clock now covers, those
// whose bytes the runtime is about to change or free, those in a range that another clock covers,
// and those that have been touched so far.
void end_awaited_watches(const Lock& lock);
void end_watches_within(const Lock& lock, const void* begin, const void* end);
void end_watches_before(const Lock& lock, const Footprint& range, const Clock& clock);
void end_touched_watches(const Lock& lock);

// Makes findings of the touches that the functions above have seen.
void report_touches(Lock& lock);

// False if `report_touches` and `throw_pending_race` have nothing to do. Needs no lock.
bool touches_are_pending();

// In strict mode, throws the oldest such finding that has not been thrown.
void throw_pending_race(const Lock& lock);

// Keeps it from the program's later calls. Unless it was expected, `throw_unraised_race` has it.
void set_pending_race_aside(const Lock& lock);
void drop_expected_race(const Lock& lock);
void throw_unraised_race(const Lock& lock);

// For a finalisation, and for the child of a fork.
void forget_watches(const Lock& lock);
void forget_unraised_race(const Lock& lock);

}  // namespace hostnpu::runtime
