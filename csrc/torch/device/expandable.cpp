// Segments that grow and shrink by pages: expandable_segments.

#include "hostnpu/memory.h"
#include "torch/client/status.h"
#include "torch/device/block_cache.h"
#include "torch/device/block_sizes.h"
#include "torch/device/chip.h"
#include "torch/device/devices.h"
#include "torch/device/streams.h"

namespace hostnpu::backend {
namespace {

bool is_vacant(const Block* block) {
  return block != nullptr &&
         (block->state == Block::State::Free || block->state == Block::State::Unmapped);
}

// The first run of vacant blocks that has unmapped pages and is long enough.
Block* first_room(Block* first, size_t size) {
  for (Block* block = first; block != nullptr; block = block->next) {
    if (block->state != Block::State::Unmapped) continue;
    Block* const start = is_vacant(block->previous) ? block->previous : block;
    size_t room = 0;
    for (const Block* part = start; is_vacant(part) && room < size; part = part->next) {
      room += part->size;
    }
    if (room >= size) return start;
  }
  return nullptr;
}

}  // namespace

Block* BlockCache::find_room_to_expand(const Block& wanted) {
  for (std::byte* const address : expandable_) {
    Block* const first = segments_.at(address);
    if (first->pool != wanted.pool || first->stream != wanted.stream ||
        first->small != wanted.small) {
      continue;
    }
    if (Block* const room = first_room(first, wanted.size)) return room;
  }
  // Holes take addresses but no memory, so the range is longer than the device is large.
  const size_t capacity = chip_info().capacity;
  const size_t size = round_up(std::max(capacity + (capacity / 8), wanted.size), page_size(wanted));
  aclrtStream owner = acl_stream(c10::Stream::unpack3(wanted.stream, wanted.device, kDeviceType));
  void* address = nullptr;
  if (!has_room(hostnpuMallocUncharged(&address, size), "hostnpuMallocUncharged")) return nullptr;
  auto* block = new Block(wanted);
  block->address = block->expandable = static_cast<std::byte*>(address);
  block->size = size;
  block->stream_handle = owner;
  block->state = Block::State::Unmapped;
  segments_.emplace(block->address, block);
  expandable_.push_back(block->address);
  return block;
}

Block* BlockCache::expand(const Request& request) {
  const size_t size = request.wanted.size;
  if (!request.overdraws && size > chip_info().capacity) return nullptr;
  Block* block = find_room_to_expand(request.wanted);
  if (block == nullptr) return nullptr;
  while (block->state == Block::State::Unmapped || block->size < size) {
    Block* const hole = block->state == Block::State::Unmapped ? block : block->next;
    const size_t missing = size - (hole == block ? 0 : block->size);
    const size_t bytes = std::min(round_up(missing, page_size(*hole)), hole->size);
    if (!is_within_limit(request, bytes) ||
        !has_room(hostnpuCharge(hole->address, bytes, request.overdraws), "hostnpuCharge")) {
      return nullptr;
    }
    if (bytes < hole->size) split(hole, bytes);
    hole->state = Block::State::Free;
    count_reserved("segment_map", *hole, static_cast<int64_t>(bytes), request.stack);
    block = merge_with_neighbours(hole);
    add_free(block);
  }
  remove_free(free_.find(block));
  return block;
}

void BlockCache::unmap_whole_pages(Block* block) {
  const size_t page = page_size(*block);
  const size_t offset = block->address - block->expandable;
  const size_t head = round_up(offset, page) - offset;
  const size_t bytes = block->size < head ? 0 : (block->size - head) / page * page;
  if (bytes == 0) return;
  check(hostnpuDischarge(block->address + head, bytes), "hostnpuDischarge");
  remove_free(free_.find(block));
  if (head != 0) add_free(std::exchange(block, split(block, head)));
  if (bytes < block->size) add_free(split(block, bytes));
  block->state = Block::State::Unmapped;
  count_reserved("segment_unmap", *block, -static_cast<int64_t>(bytes), nullptr);
  merge_with_neighbours(block);
}

}  // namespace hostnpu::backend
