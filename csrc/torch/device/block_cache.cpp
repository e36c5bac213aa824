#include "torch/device/block_cache.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "torch/client/status.h"
#include "torch/device/chip.h"
#include "torch/device/devices.h"
#include "torch/device/graph.h"
#include "torch/device/options.h"
#include "torch/device/streams.h"

namespace hostnpu::backend {
namespace {

using c10::CachingAllocator::format_size;
using c10::CachingAllocator::Stat;
using c10::CachingAllocator::StatArray;
using c10::CachingAllocator::StatType;

constexpr size_t kMiB = size_t{1} << 20;
constexpr size_t kGranule = 512;
constexpr size_t kLargestSmallBlock = kMiB;
constexpr size_t kSmallSegment = 2 * kMiB;
constexpr size_t kSmallestLoneBlock = 10 * kMiB;  // From here up, a block gets its own segment.
constexpr size_t kSharedSegment = 20 * kMiB;
constexpr size_t kLargestRequest = size_t{1} << 63;  // Beyond any device; rounding cannot wrap.

size_t round_up(size_t size, size_t step) { return (size + step - 1) / step * step; }

size_t block_size(size_t bytes) {
  static const size_t padding = chip_traits().allocationPadding;
  return round_up(std::min(bytes, kLargestRequest) + padding, kGranule);
}

size_t segment_size(size_t block_size) {
  if (!options().memory_caching) return block_size;
  if (block_size <= kLargestSmallBlock) return kSmallSegment;
  return block_size < kSmallestLoneBlock ? kSharedSegment : round_up(block_size, kSmallSegment);
}

bool is_oversize(size_t size) { return size >= options().max_split_size; }

bool should_split(const Block& block, size_t size) {
  const size_t rest = block.size - size;
  return block.small ? rest >= kGranule : rest > kLargestSmallBlock && !is_oversize(size);
}

// An oversize block is never split, so it is kept for requests of about its size.
bool is_wasteful(const Block& block, size_t size) {
  return is_oversize(size) ? block.size >= size + kSharedSegment : is_oversize(block.size);
}

Stat& total(StatArray& stats) { return stats[static_cast<size_t>(StatType::AGGREGATE)]; }

Stat& of_pool(StatArray& stats, const Block& block) {
  return stats[static_cast<size_t>(block.small ? StatType::SMALL_POOL : StatType::LARGE_POOL)];
}

void increase(StatArray& stats, const Block& block, size_t amount) {
  total(stats).increase(amount);
  of_pool(stats, block).increase(amount);
}

void decrease(StatArray& stats, const Block& block, size_t amount) {
  total(stats).decrease(amount);
  of_pool(stats, block).decrease(amount);
}

void for_each_stat(BlockCache::Stats& stats, void (Stat::*action)()) {
  for (StatArray* array : {&stats.allocation, &stats.segment, &stats.active, &stats.inactive_split,
                           &stats.allocated_bytes, &stats.reserved_bytes, &stats.active_bytes,
                           &stats.inactive_split_bytes, &stats.requested_bytes}) {
    for (Stat& stat : *array) (stat.*action)();
  }
  (stats.oversize_allocations.*action)();
  (stats.oversize_segments.*action)();
}

void absorb_next(Block* block) {
  const std::unique_ptr<Block> next(block->next);
  block->size += next->size;
  block->last_free = std::max(block->last_free, next->last_free);
  block->next = next->next;
  if (block->next != nullptr) block->next->previous = block;
}

}  // namespace

Block* BlockCache::allocate(size_t bytes, c10::Stream stream) {
  const size_t size = block_size(bytes);
  const Block wanted{.size = size,
                     .stream = stream.id(),
                     .pool = pool_for(stream),
                     .device = stream.device_index(),
                     .small = size <= kLargestSmallBlock};
  std::unique_lock lock(mutex_);
  if (!awaiting_.empty()) reclaim_awaiting();

  Block* block = take_cached(wanted);
  if (block == nullptr) block = take_new_segment(wanted);
  if (block == nullptr) {
    ++stats_.num_alloc_retries;
    if (!Graph::any_capturing()) release_free_segments(lock);
    block = take_cached(wanted);
    if (block == nullptr) block = take_new_segment(wanted);
    if (block == nullptr) throw_out_of_memory(wanted);
  }
  if (should_split(*block, size)) split(block, size);

  block->state = Block::State::Allocated;
  block->requested = bytes;
  increase(stats_.allocation, *block, 1);
  increase(stats_.allocated_bytes, *block, block->size);
  increase(stats_.active, *block, 1);
  increase(stats_.active_bytes, *block, block->size);
  increase(stats_.requested_bytes, *block, bytes);
  if (is_oversize(block->size)) stats_.oversize_allocations.increase(1);
  report(*block, static_cast<int64_t>(block->size));
  return block;
}

void BlockCache::free(Block* block) {
  std::unique_lock lock(mutex_);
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

BlockCache::Stats BlockCache::stats() {
  const std::lock_guard lock(mutex_);
  stats_.max_split_size = static_cast<int64_t>(options().max_split_size);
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
    auto& blocks = result.emplace_back();
    for (const Block* block = first; block != nullptr; block = block->next)
      blocks.push_back(*block);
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

Block* BlockCache::take_cached(const Block& wanted) {
  const auto found = free_.lower_bound(&wanted);
  if (found == free_.end()) return nullptr;
  Block* block = *found;
  if (block->pool != wanted.pool || block->stream != wanted.stream ||
      block->small != wanted.small) {
    return nullptr;
  }
  if (is_wasteful(*block, wanted.size)) return nullptr;
  remove_free(found);
  return block;
}

Block* BlockCache::take_new_segment(const Block& wanted) {
  const size_t size = segment_size(wanted.size);
  if (limit_ && total(stats_.reserved_bytes).current + size > *limit_) return nullptr;

  aclrtStream owner = acl_stream(c10::Stream::unpack3(wanted.stream, wanted.device, kDeviceType));
  void* address = nullptr;
  const aclError status = aclrtMallocAlign32(&address, size, ACL_MEM_MALLOC_HUGE_FIRST);
  if (status == ACL_ERROR_RT_MEMORY_ALLOCATION) {
    aclGetRecentErrMsg();
    return nullptr;
  }
  check(status, "aclrtMallocAlign32");

  auto* block = new Block(wanted);
  block->address = static_cast<std::byte*>(address);
  block->size = size;
  block->stream_handle = owner;
  segments_.emplace(block->address, block);
  ++stats_.num_device_alloc;
  increase(stats_.segment, *block, 1);
  increase(stats_.reserved_bytes, *block, size);
  if (is_oversize(size)) stats_.oversize_segments.increase(1);
  return block;
}

void BlockCache::split(Block* block, size_t size) {
  auto* rest = new Block{.address = block->address + size,
                         .size = block->size - size,
                         .stream = block->stream,
                         .stream_handle = block->stream_handle,
                         .pool = block->pool,
                         .device = block->device,
                         .small = block->small,
                         .previous = block,
                         .next = block->next};
  if (rest->next != nullptr) rest->next->previous = rest;
  block->next = rest;
  block->size = size;
  add_free(rest);
}

void BlockCache::add_free(Block* block) {
  free_.insert(block);
  if (!block->is_split()) return;
  increase(stats_.inactive_split, *block, 1);
  increase(stats_.inactive_split_bytes, *block, block->size);
}

void BlockCache::remove_free(FreeBlocks::iterator position) {
  const Block& block = **position;
  free_.erase(position);
  if (!block.is_split()) return;
  decrease(stats_.inactive_split, block, 1);
  decrease(stats_.inactive_split_bytes, block, block.size);
}

void BlockCache::make_reusable(Block* block) {
  decrease(stats_.active, *block, 1);
  decrease(stats_.active_bytes, *block, block->size);
  decrease(stats_.requested_bytes, *block, block->requested);
  block->state = Block::State::Free;

  if (Block* next = block->next; next != nullptr && next->state == Block::State::Free) {
    remove_free(free_.find(next));
    absorb_next(block);
  }
  if (Block* first = block->previous; first != nullptr && first->state == Block::State::Free) {
    remove_free(free_.find(first));
    absorb_next(first);
    block = first;
  }
  block->requested = 0;
  add_free(block);
}

void BlockCache::reclaim_awaiting() {
  std::erase_if(awaiting_, [&](Awaiting& entry) {
    if (!entry.uses.retire(entry.block->address, entry.block->size)) return false;
    make_reusable(entry.block);
    return true;
  });
}

void BlockCache::release_free_segments(std::unique_lock<std::mutex>& lock) {
  if (segments_.empty()) return;
  const c10::DeviceIndex device = segments_.begin()->second->device;
  // Other threads go on during the wait. What they free by then may still have work queued.
  const uint64_t awaited_frees = frees_;
  lock.unlock();
  synchronize_device(device);
  lock.lock();
  ++stats_.num_sync_all_streams;
  reclaim_awaiting();

  std::erase_if(segments_, [&](const auto& segment) {
    if (segment.second->state != Block::State::Free || segment.second->is_split()) return false;
    if (segment.second->last_free > awaited_frees || pool_users(segment.second->pool) > 0) {
      return false;
    }
    check(aclrtFree(segment.first), "aclrtFree");
    const std::unique_ptr<Block> block(segment.second);
    free_.erase(block.get());
    ++stats_.num_device_free;
    decrease(stats_.segment, *block, 1);
    decrease(stats_.reserved_bytes, *block, block->size);
    if (is_oversize(block->size)) stats_.oversize_segments.decrease(1);
    return true;
  });
  history_.record(total(stats_.allocated_bytes).current, total(stats_.reserved_bytes).current);
}

void BlockCache::report(const Block& block, int64_t change) {
  const int64_t allocated = total(stats_.allocated_bytes).current;
  const int64_t reserved = total(stats_.reserved_bytes).current;
  history_.record(allocated, reserved);
  c10::reportMemoryUsageToProfiler(block.address, change, allocated, reserved,
                                   {kDeviceType, block.device});
}

void BlockCache::throw_out_of_memory(const Block& wanted) {
  ++stats_.num_ooms;
  size_t available = 0;
  size_t capacity = 0;
  bind_device(wanted.device);
  check(aclrtGetMemInfo(ACL_HBM_MEM, &available, &capacity), "aclrtGetMemInfo");
  const int64_t allocated = total(stats_.allocated_bytes).current;
  const int64_t reserved = total(stats_.reserved_bytes).current;
  c10::reportOutOfMemoryToProfiler(static_cast<int64_t>(wanted.size), allocated, reserved,
                                   {kDeviceType, wanted.device});
  // Libraries match on these labels.
  TORCH_CHECK_WITH(
      OutOfMemoryError, false, "NPU out of memory. Tried to allocate ",
      format_size(segment_size(wanted.size)), " (NPU ", static_cast<int>(wanted.device), "; ",
      format_size(capacity), " total capacity; ", format_size(allocated), " already allocated; ",
      format_size(total(stats_.active_bytes).current), " current active; ", format_size(available),
      " free; ", limit_ ? format_size(*limit_) + " allowed; " : "", format_size(reserved),
      " reserved in total by PyTorch). If much more is reserved than allocated, max_split_size_mb "
      "in PYTORCH_NPU_ALLOC_CONF may reduce fragmentation. HOSTNPU_MEMORY sets the capacity.");
}

BlockCache& block_cache(c10::DeviceIndex device) {
  // Never destroyed: tensors are freed until the process ends.
  static auto* const caches = new std::array<BlockCache, kMaxDevices>;
  return (*caches)[device];
}

}  // namespace hostnpu::backend
