// One device's caching allocator, on the scheme that torch_npu shares with CUDA.
//
// Memory comes from the runtime in segments, each cut into a chain of blocks. Invariants:
// - A segment belongs for life to one stream, one pool and one class of sizes. So a freed block can
//   be reused at once: its next user is queued behind its last.
// - The blocks of a segment tile it, and no two neighbours are both free, or both unmapped.
// - An expandable segment is a long range of addresses, of which only some pages have memory.
// - A block that other streams used (record_stream) waits, when freed, for their work so far.
#pragma once

#include <c10/core/CachingDeviceAllocator.h>

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "torch/device/allocation_log.h"
#include "torch/device/block.h"
#include "torch/device/event.h"
#include "torch/device/memory_history.h"
#include "torch/device/peak.h"
#include "torch/device/pools.h"

namespace hostnpu::backend {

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
  std::optional<size_t> limit();

  Stats stats();
  void reset_peak_stats();
  void reset_accumulated_stats();

  // Copies of each segment's blocks, in order of address. Unmapped ones part a segment in two.
  std::vector<std::vector<Block>> snapshot();

  // Starts a new history of at most `limit` samples. 0 turns it off.
  void record_history(size_t limit);
  std::vector<MemorySample> history();

  void start_log(LogSettings settings);
  std::deque<AllocationEvent> logged_events();

  // For dry runs.
  Peak peak();
  void label(const Block& block, Use use);
  std::optional<Use> label_of(const Block& block);
  // How often it has reserved more than a card has, in place of an out-of-memory error.
  uint64_t overdrafts() const { return overdrafts_; }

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

  // One allocation, while it looks for memory.
  struct Request {
    Block wanted;
    CallStack stack;
    bool overdraws = false;
  };

  CallStack gather_stack(LogSettings::Stacks needed);
  Block* take_cached(const Block& wanted);
  Block* split(Block* block, size_t size);
  void add_free(Block* block);
  void remove_free(FreeBlocks::iterator position);
  Block* merge_with_neighbours(Block* block);
  void make_reusable(Block* block);
  void reclaim_awaiting();
  void report(const Block& block, int64_t change);

  // In segments.cpp: what takes memory from the runtime, and gives it back.
  Block* obtain(Request& request, std::unique_lock<std::mutex>& lock);
  Block* take_new_memory(const Request& request);
  Block* take_new_segment(const Request& request);
  static bool has_room(aclError status, const char* call);  // Throws for any other failure.
  bool is_within_limit(const Request& request, size_t bytes);
  void count_reserved(const char* action, const Block& block, int64_t change,
                      const CallStack& stack);
  void release_segment(Block* block);
  void release_free_segments(std::unique_lock<std::mutex>& lock);
  bool release_oversize_segments(const Block& wanted, std::unique_lock<std::mutex>& lock);
  void collect_garbage(std::unique_lock<std::mutex>& lock);
  std::vector<Block*> releasable_blocks(std::unique_lock<std::mutex>& lock);
  [[noreturn]] void throw_out_of_memory(const Request& request);

  // In expandable.cpp.
  Block* find_room_to_expand(const Block& wanted);
  Block* expand(const Request& request);
  void unmap_whole_pages(Block* block);

  std::mutex mutex_;
  uint64_t frees_ = 0;
  uint64_t large_requests_ = 0;
  std::map<std::byte*, Block*> segments_;  // The first block of each, which merging preserves.
  FreeBlocks free_;
  // Most allocations split a block and most frees merge one, so these save the heap four calls.
  FreeBlocks::node_type spare_node_;
  std::unique_ptr<Block> spare_block_;
  std::vector<std::byte*> expandable_;  // Those of `segments_` that are, oldest first.
  std::vector<Awaiting> awaiting_;
  std::optional<size_t> limit_;
  Stats stats_;
  MemoryHistory history_;
  AllocationLog log_;
  std::atomic<bool> logs_stacks_ = false;
  PeakWatch peak_;
  std::atomic<uint64_t> overdrafts_ = 0;
};

// Does not initialise the backend, or check `device` against the count.
BlockCache& block_cache(c10::DeviceIndex device);

}  // namespace hostnpu::backend
