// How a block cache takes memory from the runtime, and gives it back.

#include <c10/util/Exception.h>

#include <algorithm>
#include <memory>
#include <numeric>

#include "hostnpu/memory.h"
#include "torch/client/status.h"
#include "torch/device/allocator_options.h"
#include "torch/device/block_cache.h"
#include "torch/device/block_sizes.h"
#include "torch/device/block_stats.h"
#include "torch/device/chip.h"
#include "torch/device/devices.h"
#include "torch/device/graph.h"
#include "torch/device/options.h"
#include "torch/device/plugged.h"
#include "torch/device/streams.h"

namespace hostnpu::backend {

using c10::CachingAllocator::format_size;

Block* BlockCache::obtain(Request& request, std::unique_lock<std::mutex>& lock) {
  const bool may_wait = !Graph::any_capturing();
  if (may_wait) collect_garbage(lock);
  if (Block* block = take_new_memory(request)) return block;
  if (may_wait && release_oversize_segments(request.wanted, lock)) {
    if (Block* block = take_new_memory(request)) return block;
  }
  ++stats_.num_alloc_retries;
  if (may_wait) release_free_segments(lock);
  if (Block* block = take_cached(request.wanted)) return block;
  if (Block* block = take_new_memory(request)) return block;

  // A dry run goes on, to find out how much the job needs.
  request.overdraws = options().dry && !chip_info().strict;
  Block* const block = request.overdraws ? take_new_memory(request) : nullptr;
  if (block == nullptr) throw_out_of_memory(request);
  ++overdrafts_;
  return block;
}

Block* BlockCache::take_new_memory(const Request& request) {
  const bool expands = allocator_options().expandable && options().memory_caching &&
                       !plugged_into(request.wanted.pool);
  return expands ? expand(request) : take_new_segment(request);
}

Block* BlockCache::take_new_segment(const Request& request) {
  const Block& wanted = request.wanted;
  const size_t size = segment_size(wanted.size);
  if (!is_within_limit(request, size)) return nullptr;

  aclrtStream owner = acl_stream(c10::Stream::unpack3(wanted.stream, wanted.device, kDeviceType));
  void* address = nullptr;
  if (const auto plugged = plugged_into(wanted.pool)) {
    address = plugged->allocate(size, wanted.device, owner);
  } else if (!request.overdraws) {
    has_room(aclrtMallocAlign32(&address, size, ACL_MEM_MALLOC_HUGE_FIRST), "aclrtMallocAlign32");
  } else if (has_room(hostnpuMallocUncharged(&address, size), "hostnpuMallocUncharged")) {
    check(hostnpuCharge(address, size, /*overdraws=*/true), "hostnpuCharge");
  }
  if (address == nullptr) return nullptr;

  auto* block = new Block(wanted);
  block->address = static_cast<std::byte*>(address);
  block->size = size;
  block->stream_handle = owner;
  segments_.emplace(block->address, block);
  count_reserved("segment_alloc", *block, static_cast<int64_t>(size), request.stack);
  return block;
}

bool BlockCache::has_room(aclError status, const char* call) {
  if (status == ACL_ERROR_RT_MEMORY_ALLOCATION) {
    aclGetRecentErrMsg();
    return false;
  }
  check(status, call);
  return true;
}

bool BlockCache::is_within_limit(const Request& request, size_t bytes) {
  return request.overdraws || !limit_ || total(stats_.reserved_bytes).current + bytes <= *limit_;
}

void BlockCache::count_reserved(const char* action, const Block& block, int64_t change,
                                const CallStack& stack) {
  const auto apply = change > 0 ? increase : decrease;
  const size_t size = std::abs(change);
  ++(change > 0 ? stats_.num_device_alloc : stats_.num_device_free);
  apply(stats_.reserved_bytes, block, size);
  log_.add(action, block, size, stack);
  if (block.expandable != nullptr) return;
  apply(stats_.segment, block, 1);
  if (!is_oversize(size)) return;
  change > 0 ? stats_.oversize_segments.increase(1) : stats_.oversize_segments.decrease(1);
}

void BlockCache::release_segment(Block* block) {
  if (const auto plugged = plugged_into(block->pool)) {
    plugged->free(block->address, block->size, block->device, block->stream_handle);
  } else {
    check(aclrtFree(block->address), "aclrtFree");
  }
  const std::unique_ptr<Block> released(block);
  free_.erase(block);
  segments_.erase(block->address);
  count_reserved("segment_free", *block, -static_cast<int64_t>(block->size), nullptr);
}

// Waits for the device. Gives the free blocks that can go back to it, whole or in part.
std::vector<Block*> BlockCache::releasable_blocks(std::unique_lock<std::mutex>& lock) {
  if (segments_.empty()) return {};
  const c10::DeviceIndex device = segments_.begin()->second->device;
  // Other threads go on during the wait. What they free by then may still have work queued.
  const uint64_t awaited_frees = frees_;
  lock.unlock();
  synchronize_device(device);
  lock.lock();
  reclaim_awaiting();
  std::vector<Block*> blocks;
  std::ranges::copy_if(free_, std::back_inserter(blocks), [&](const Block* block) {
    return (block->expandable != nullptr || !block->is_split()) &&
           block->last_free <= awaited_frees && pool_users(block->pool) == 0;
  });
  return blocks;
}

void BlockCache::release_free_segments(std::unique_lock<std::mutex>& lock) {
  if (segments_.empty()) return;
  for (Block* block : releasable_blocks(lock)) {
    block->expandable != nullptr ? unmap_whole_pages(block) : release_segment(block);
  }
  ++stats_.num_sync_all_streams;
  history_.record(total(stats_.allocated_bytes).current, total(stats_.reserved_bytes).current);
}

// The smallest one that makes enough room, or else the largest ones. False if that is too little.
bool BlockCache::release_oversize_segments(const Block& wanted,
                                           std::unique_lock<std::mutex>& lock) {
  if (wanted.small || !is_oversize(chip_info().capacity)) return false;
  std::vector<Block*> blocks = releasable_blocks(lock);
  std::erase_if(blocks, [&](const Block* block) {
    return block->pool != wanted.pool || block->stream != wanted.stream ||
           !is_oversize(block->size);
  });
  const auto enough = std::ranges::lower_bound(blocks, wanted.size, {}, &Block::size);
  if (enough != blocks.end()) blocks = {*enough};
  size_t released = 0;
  for (; released < wanted.size && !blocks.empty(); blocks.pop_back()) {
    released += blocks.back()->size;
    release_segment(blocks.back());
  }
  return released >= wanted.size;
}

// Over the threshold, large segments go if they have been free for as long as the average.
void BlockCache::collect_garbage(std::unique_lock<std::mutex>& lock) {
  const double share = allocator_options().collection_threshold;
  if (share == 0 || !limit_) return;
  const auto threshold = static_cast<int64_t>(share * static_cast<double>(*limit_));
  const auto is_over = [&] { return total(stats_.reserved_bytes).current > threshold; };
  if (!is_over()) return;
  std::vector<Block*> blocks = releasable_blocks(lock);
  std::erase_if(blocks, [](const Block* block) { return block->small || block->expandable; });
  while (is_over() && !blocks.empty()) {
    const uint64_t count = blocks.size();
    const uint64_t sum =
        std::transform_reduce(blocks.begin(), blocks.end(), uint64_t{0}, std::plus(),
                              [](const Block* block) { return block->cached_since; });
    std::erase_if(blocks, [&](Block* block) {
      const bool is_old = block->cached_since * count <= sum;
      if (is_old) release_segment(block);
      return is_old;
    });
  }
}

void BlockCache::throw_out_of_memory(const Request& request) {
  const Block& wanted = request.wanted;
  ++stats_.num_ooms;
  log_.add("oom", wanted, wanted.size, request.stack);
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
      " reserved in total by PyTorch). If much more is reserved than allocated, "
      "max_split_size_mb or expandable_segments "
      "in PYTORCH_NPU_ALLOC_CONF may reduce fragmentation. HOSTNPU_MEMORY sets the capacity.");
}

}  // namespace hostnpu::backend
