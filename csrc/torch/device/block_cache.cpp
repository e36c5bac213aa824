#include "torch/device/block_cache.h"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "torch/client/status.h"
#include "torch/device/allocator_options.h"
#include "torch/device/block_sizes.h"
#include "torch/device/block_stats.h"
#include "torch/device/devices.h"
#include "torch/device/graph.h"
#include "torch/device/options.h"

namespace hostnpu::backend {
namespace {

void for_each_stat(BlockCache::Stats& stats, void (Stat::*action)()) {
  for (StatArray* array : {&stats.allocation, &stats.segment, &stats.active, &stats.inactive_split,
                           &stats.allocated_bytes, &stats.reserved_bytes, &stats.active_bytes,
                           &stats.inactive_split_bytes, &stats.requested_bytes}) {
    for (Stat& stat : *array) (stat.*action)();
  }
  (stats.oversize_allocations.*action)();
  (stats.oversize_segments.*action)();
}

bool counts_as_split(const Block& block) { return block.is_split() && block.expandable == nullptr; }

std::unique_ptr<Block> absorb_next(Block* block) {
  std::unique_ptr<Block> next(block->next);
  block->size += next->size;
  block->last_free = std::max(block->last_free, next->last_free);
  block->next = next->next;
  if (block->next != nullptr) block->next->previous = block;
  return next;
}

}  // namespace

Block* BlockCache::allocate(size_t bytes, c10::Stream stream) {
  const size_t size = block_size(bytes);
  Request request{.wanted = {.size = size,
                             .stream = stream.id(),
                             .pool = pool_for(stream),
                             .device = stream.device_index(),
                             .small = size <= kLargestSmallBlock},
                  .stack = gather_stack(LogSettings::Stacks::OfLiveBlocks)};
  std::optional<Origin> origin;
  if (options().dry) origin = Origin::here();
  std::unique_lock lock(mutex_);
  if (!awaiting_.empty()) reclaim_awaiting();

  if (!request.wanted.small) ++large_requests_;
  Block* block = take_cached(request.wanted);
  if (block == nullptr) block = obtain(request, lock);
  if (const size_t gap = alignment_gap(*block, size))
    add_free(std::exchange(block, split(block, gap)));
  if (should_split(*block, size)) add_free(split(block, size));

  block->state = Block::State::Allocated;
  block->requested = bytes;
  increase(stats_.allocation, *block, 1);
  increase(stats_.allocated_bytes, *block, block->size);
  increase(stats_.active, *block, 1);
  increase(stats_.active_bytes, *block, block->size);
  increase(stats_.requested_bytes, *block, bytes);
  if (is_oversize(block->size)) stats_.oversize_allocations.increase(1);
  report(*block, static_cast<int64_t>(block->size));
  block->stack = std::move(request.stack);
  log_.add("alloc", *block, bytes, block->stack);
  if (origin) {
    peak_.on_allocate(*block, std::move(*origin), total(stats_.allocated_bytes).current,
                      total(stats_.reserved_bytes).current);
  }
  return block;
}

void BlockCache::free(Block* block) {
  CallStack stack = gather_stack(LogSettings::Stacks::OfFrees);
  std::unique_lock lock(mutex_);
  if (stack) block->stack = std::move(stack);
  log_.add("free_requested", *block, block->requested, block->stack);
  if (options().dry) peak_.on_free(*block);
  decrease(stats_.allocation, *block, 1);
  decrease(stats_.allocated_bytes, *block, block->size);
  if (is_oversize(block->size)) stats_.oversize_allocations.decrease(1);
  report(*block, -static_cast<int64_t>(block->size));
  block->last_free = ++frees_;
  check(hostnpuNoteFree(block->address, block->size, block->stream_handle, block->pool),
        "hostnpuNoteFree");

  if (block->other_streams.empty()) {
    make_reusable(block);
  } else {
    block->state = Block::State::AwaitingStreams;
    awaiting_.push_back({block, PendingUses(std::exchange(block->other_streams, {}))});
    // Each event counts against the chip's limit, so they must not pile up until an allocation.
    reclaim_awaiting();
  }
  if (!options().memory_caching && !Graph::any_capturing()) release_free_segments(lock);
}

void BlockCache::record_stream(Block* block, c10::Stream stream) {
  const std::lock_guard lock(mutex_);
  const bool is_owner = stream.device_index() == block->device && stream.id() == block->stream;
  if (!is_owner && std::ranges::find(block->other_streams, stream) == block->other_streams.end()) {
    block->other_streams.push_back(stream);
  }
}

void BlockCache::empty() {
  std::unique_lock lock(mutex_);
  release_free_segments(lock);
}

void BlockCache::set_limit(std::optional<size_t> bytes) {
  const std::lock_guard lock(mutex_);
  limit_ = bytes;
}

std::optional<size_t> BlockCache::limit() {
  const std::lock_guard lock(mutex_);
  return limit_;
}

BlockCache::Stats BlockCache::stats() {
  const std::lock_guard lock(mutex_);
  stats_.max_split_size = static_cast<int64_t>(allocator_options().max_split_size);
  return stats_;
}

void BlockCache::reset_peak_stats() {
  const std::lock_guard lock(mutex_);
  for_each_stat(stats_, &Stat::reset_peak);
}

void BlockCache::reset_accumulated_stats() {
  const std::lock_guard lock(mutex_);
  for_each_stat(stats_, &Stat::reset_accumulated);
  stats_.num_alloc_retries = stats_.num_ooms = stats_.num_sync_all_streams = 0;
  stats_.num_device_alloc = stats_.num_device_free = 0;
}

std::vector<std::vector<Block>> BlockCache::snapshot() {
  const std::lock_guard lock(mutex_);
  std::vector<std::vector<Block>> result;
  for (const auto& [address, first] : segments_) {
    for (const Block* block = first; block != nullptr; block = block->next) {
      if (block->state == Block::State::Unmapped) continue;
      if (block == first || block->previous->state == Block::State::Unmapped) result.emplace_back();
      result.back().push_back(*block);
    }
  }
  return result;
}

void BlockCache::record_history(size_t limit) {
  const std::lock_guard lock(mutex_);
  history_ = MemoryHistory(limit);
  history_.record(total(stats_.allocated_bytes).current, total(stats_.reserved_bytes).current);
}

std::vector<MemorySample> BlockCache::history() {
  const std::lock_guard lock(mutex_);
  return history_.samples();
}

void BlockCache::start_log(LogSettings settings) {
  const std::lock_guard lock(mutex_);
  log_ = AllocationLog(settings);
  logs_stacks_ = settings.stacks != LogSettings::Stacks::None;
}

std::deque<AllocationEvent> BlockCache::logged_events() {
  const std::lock_guard lock(mutex_);
  return log_.events();
}

Peak BlockCache::peak() {
  const std::lock_guard lock(mutex_);
  return peak_.peak();
}

void BlockCache::label(const Block& block, Use use) {
  const std::lock_guard lock(mutex_);
  peak_.label(block, use);
}

std::optional<Use> BlockCache::label_of(const Block& block) {
  const std::lock_guard lock(mutex_);
  return peak_.label_of(block);
}

CallStack BlockCache::gather_stack(LogSettings::Stacks needed) {
  if (!logs_stacks_.load(std::memory_order_relaxed)) return nullptr;
  std::unique_lock lock(mutex_);
  const LogSettings settings = log_.settings();
  lock.unlock();  // Gathering may wait for Python's lock.
  return settings.stacks >= needed ? settings.gather() : nullptr;
}

Block* BlockCache::take_cached(const Block& wanted) {
  const auto serves = [&](FreeBlocks::iterator position) {
    return position != free_.end() && (*position)->pool == wanted.pool &&
           (*position)->stream == wanted.stream && (*position)->small == wanted.small;
  };
  auto found = free_.lower_bound(&wanted);
  if (!serves(found)) return nullptr;
  // The end of an expandable segment counts as what it can grow to, so that holes are filled first.
  const auto potential = [](const Block* block) {
    const bool can_grow = block->next != nullptr && block->next->state == Block::State::Unmapped;
    return block->size + (can_grow ? block->next->size : 0);
  };
  while ((*found)->expandable != nullptr && serves(std::next(found)) &&
         potential(*std::next(found)) < potential(*found)) {
    ++found;
  }
  Block* block = *found;
  if (is_wasteful(*block, wanted.size)) return nullptr;
  remove_free(found);
  return block;
}

// Gives the rest, which has the block's state and is in no list.
Block* BlockCache::split(Block* block, size_t size) {
  Block* const rest = spare_block_ ? spare_block_.release() : new Block;
  *rest = {.address = block->address + size,
           .size = block->size - size,
           .stream = block->stream,
           .stream_handle = block->stream_handle,
           .pool = block->pool,
           .device = block->device,
           .small = block->small,
           .state = block->state,
           .expandable = block->expandable,
           .previous = block,
           .next = block->next,
           .last_free = block->last_free};
  if (rest->next != nullptr) rest->next->previous = rest;
  block->next = rest;
  block->size = size;
  return rest;
}

void BlockCache::add_free(Block* block) {
  block->cached_since = large_requests_;
  if (spare_node_) {
    spare_node_.value() = block;
    free_.insert(std::exchange(spare_node_, {}));
  } else {
    free_.insert(block);
  }
  if (!counts_as_split(*block)) return;
  increase(stats_.inactive_split, *block, 1);
  increase(stats_.inactive_split_bytes, *block, block->size);
}

void BlockCache::remove_free(FreeBlocks::iterator position) {
  const Block& block = **position;
  spare_node_ = free_.extract(position);
  if (!counts_as_split(block)) return;
  decrease(stats_.inactive_split, block, 1);
  decrease(stats_.inactive_split_bytes, block, block.size);
}

// With those that have its state. Neither the block nor the result is in the list of free ones.
Block* BlockCache::merge_with_neighbours(Block* block) {
  const bool is_listed = block->state == Block::State::Free;
  if (Block* next = block->next; next != nullptr && next->state == block->state) {
    if (is_listed) remove_free(free_.find(next));
    spare_block_ = absorb_next(block);
  }
  Block* first = block->previous;
  if (first == nullptr || first->state != block->state) return block;
  if (is_listed) remove_free(free_.find(first));
  spare_block_ = absorb_next(first);
  return first;
}

void BlockCache::make_reusable(Block* block) {
  decrease(stats_.active, *block, 1);
  decrease(stats_.active_bytes, *block, block->size);
  decrease(stats_.requested_bytes, *block, block->requested);
  log_.add("free_completed", *block, block->requested, block->stack);
  block->state = Block::State::Free;
  block->requested = 0;
  block->stack = nullptr;
  add_free(merge_with_neighbours(block));
}

void BlockCache::reclaim_awaiting() {
  std::erase_if(awaiting_, [&](Awaiting& entry) {
    if (!entry.uses.retire(entry.block->address, entry.block->size)) return false;
    make_reusable(entry.block);
    return true;
  });
}

void BlockCache::report(const Block& block, int64_t change) {
  const int64_t allocated = total(stats_.allocated_bytes).current;
  const int64_t reserved = total(stats_.reserved_bytes).current;
  history_.record(allocated, reserved);
  c10::reportMemoryUsageToProfiler(block.address, change, allocated, reserved,
                                   {kDeviceType, block.device});
}

BlockCache& block_cache(c10::DeviceIndex device) {
  // Never destroyed: tensors are freed until the process ends.
  static auto* const caches = new std::array<BlockCache, kMaxDevices>;
  return (*caches)[device];
}

}  // namespace hostnpu::backend
