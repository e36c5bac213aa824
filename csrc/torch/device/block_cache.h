// One device's caching allocator, on the scheme that torch_npu shares with CUDA.
//
// Memory comes from the runtime in segments, each cut into a chain of blocks. Invariants:
// - A segment belongs for life to one stream, one pool and one class of sizes. So a freed block can
//   be reused at once: its next user is queued behind its last.
// - The blocks of a segment tile it, and no two neighbours are both free.
// - A block that other streams used (record_stream) waits, when freed, for their work so far.
#pragma once

#include <c10/core/CachingDeviceAllocator.h>

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "torch/device/event.h"
#include "torch/device/memory_history.h"
#include "torch/device/pools.h"

namespace hostnpu::backend {

struct Block {
  enum class State : uint8_t { Free, Allocated, AwaitingStreams };

  std::byte* address = nullptr;
  size_t size = 0;
  c10::StreamId stream = 0;
  void* stream_handle = nullptr;
  PoolId pool = kSharedPool;
  c10::DeviceIndex device = 0;
  bool small = false;
  State state = State::Free;
  size_t requested = 0;
  Block* previous = nullptr;
  Block* next = nullptr;
  std::vector<c10::Stream> other_streams{};
  uint64_t last_free = 0;  // Counts the frees of its cache.

  bool is_split() const { return previous != nullptr || next != nullptr; }
};

class BlockCache {
 public:
  using Stats = c10::CachingDeviceAllocator::DeviceStats;

  // Throws c10::OutOfMemoryError. `stream` is on this cache's device.
  Block* allocate(size_t bytes, c10::Stream stream);
  void free(Block* block);
  void record_stream(Block* block, c10::Stream stream);

  // Waits for the device, then gives back every segment that is wholly free and in no pool in use.
  void empty();

  // The most that may be reserved, if less than the device has.
  void set_limit(std::optional<size_t> bytes);

  Stats stats();
  void reset_peak_stats();
  void reset_accumulated_stats();

  // Copies of each segment's blocks, in order of address.
  std::vector<std::vector<Block>> snapshot();

  // Starts a new history of at most `limit` samples. 0 turns it off.
  void record_history(size_t limit);
  std::vector<MemorySample> history();

 private:
  // Within a stream and a pool, the first block that is large enough is the best fit.
  struct ByFit {
    using is_transparent = void;

    bool operator()(const Block* a, const Block* b) const {
      return std::tie(a->pool, a->stream, a->small, a->size, a->address) <
             std::tie(b->pool, b->stream, b->small, b->size, b->address);
    }
  };

  using FreeBlocks = std::set<Block*, ByFit>;

  struct Awaiting {
    Block* block;
    PendingUses uses;
  };

  Block* take_cached(const Block& wanted);
  Block* take_new_segment(const Block& wanted);
  void split(Block* block, size_t size);
  void add_free(Block* block);
  void remove_free(FreeBlocks::iterator position);
  void make_reusable(Block* block);
  void reclaim_awaiting();
  void release_free_segments(std::unique_lock<std::mutex>& lock);
  void report(const Block& block, int64_t change);
  [[noreturn]] void throw_out_of_memory(const Block& wanted);

  std::mutex mutex_;
  uint64_t frees_ = 0;
  std::map<std::byte*, Block*> segments_;  // The first block of each, which merging preserves.
  FreeBlocks free_;
  std::vector<Awaiting> awaiting_;
  std::optional<size_t> limit_;
  Stats stats_;
  MemoryHistory history_;
};

// Does not initialise the backend, or check `device` against the count.
BlockCache& block_cache(c10::DeviceIndex device);

}  // namespace hostnpu::backend
