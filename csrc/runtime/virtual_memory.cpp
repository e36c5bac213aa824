#include "runtime/virtual_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <memory>

#include "base/error.h"
#include "runtime/allocation.h"
#include "runtime/context.h"
#include "runtime/handles.h"
#include "runtime/host_memory.h"
#include "runtime/limits.h"
#include "runtime/memory.h"
#include "runtime/settings.h"

namespace hostnpu::runtime {
namespace {

using Kind = Allocation::Kind;

// A file holds the pages, so that they keep their contents between mappings and can be mapped
// twice. Mappings replace the runtime's view of a reserved range, which so stays contiguous.
struct Physical {
  Physical(int device, size_t bytes)
      : device(device), bytes(bytes), file(memfd_create("hostnpu-physical", MFD_CLOEXEC)) {}
  ~Physical() { close(file); }
  Physical(const Physical&) = delete;
  Physical& operator=(const Physical&) = delete;

  void* handle = nullptr;
  int device;
  size_t bytes;
  int file;
  std::vector<Extent> views;  // Where it is mapped.
};

auto& physicals = *new HandleTable<Physical>("physical memory handle");

void check_granular(const char* name, size_t value) {
  if (value % kMappingGranularity == 0) return;
  fail(Status::InvalidParam, name, " is ", value, "; it must be a multiple of ",
       kMappingGranularity);
}

void check_mapping_size(size_t bytes) {
  if (bytes == 0) fail(Status::InvalidParam, "size is 0");
  check_granular("size", bytes);
}

[[noreturn]] void fail_in_host(const char* what) {
  fail(Status::OutOfMemory, "out of memory: the host could not ", what, " (", std::strerror(errno),
       ')');
}

Allocation& range_holding(const Lock& lock, const void* address) {
  if (address == nullptr) fail(Status::InvalidParam, "virPtr is null");
  Allocation* const range = find_allocation(lock, address);
  if (range == nullptr || range->kind != Kind::Reserved) {
    fail(Status::InvalidHandle, address, " is not in a range of aclrtReserveMemAddress");
  }
  return *range;
}

// Work that is still queued finds blank pages there, and not a hole.
void blank(const Extent& view) {
  if (!map_fresh_pages(view.host, view.bytes)) fail_in_host("unmap the memory");
  madvise(view.host, view.bytes, MADV_HUGEPAGE);
}

}  // namespace

void* reserve_addresses(size_t bytes) {
  if (bytes == 0 || bytes > kMaxMemoryBytes) {
    fail(Status::InvalidParam, "size is ", bytes, "; it must be from 1 to ", kMaxMemoryBytes);
  }
  bytes = round_up(bytes, kMappingGranularity);
  const Lock lock = lock_runtime();
  const int device = current_context(lock).device;
  return add_allocation(lock, Kind::Reserved, device, bytes, bytes).extent.address;
}

void release_addresses(void* address) {
  const Lock lock = lock_runtime();
  Allocation& range =
      allocation_starting_at(lock, address, Kind::Reserved, "aclrtReserveMemAddress");
  if (!range.mappings.empty()) {
    fail(Status::InvalidHandle, "the range still has mappings; call aclrtUnmapMem on each first");
  }
  remove_allocation(lock, range);
}

void* allocate_physical(int device, size_t bytes) {
  check_mapping_size(bytes);
  check_device(device);
  fix_settings();
  const Lock lock = lock_runtime();
  check_room(lock, device, bytes);
  auto physical = std::make_shared<Physical>(device, bytes);
  if (physical->file < 0 || ftruncate(physical->file, static_cast<off_t>(bytes)) != 0) {
    fail_in_host("make a file for the memory");
  }
  void* const handle = physicals.add(std::move(physical)).handle;
  device_state(lock, device).used_bytes += bytes;
  return handle;
}

void free_physical(void* handle) {
  const Lock lock = lock_runtime();
  const Physical& physical = *physicals.at(handle);
  if (!physical.views.empty()) {
    fail(Status::InvalidHandle, "the memory is still mapped; call aclrtUnmapMem first");
  }
  device_state(lock, physical.device).used_bytes -= physical.bytes;
  physicals.remove(handle);
}

void map_physical(void* address, size_t bytes, size_t offset, void* handle) {
  check_mapping_size(bytes);
  check_granular("offset", offset);
  const Lock lock = lock_runtime();
  Physical& physical = *physicals.at(handle);
  Allocation& range = range_holding(lock, address);
  const size_t start = range.offset_of(address);
  check_granular("the offset of virPtr in its range", start);
  if (offset > physical.bytes || bytes > physical.bytes - offset || bytes > range.bytes - start) {
    fail(Status::InvalidParam, "size is ", bytes, ", but the range has ", range.bytes - start,
         " bytes from virPtr, and the physical memory ", physical.bytes, " less an offset of ",
         offset);
  }
  if (const auto after = range.mappings.lower_bound(start + bytes);
      after != range.mappings.begin() &&
      std::prev(after)->first + std::prev(after)->second.bytes > start) {
    fail(Status::InvalidHandle, "part of the range at ", address, " is already mapped");
  }
  const Extent view{static_cast<std::byte*>(address), range.host_pointer(address), bytes};
  if (mmap(view.host, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, physical.file,
           static_cast<off_t>(offset)) == MAP_FAILED) {
    fail_in_host("map the memory");
  }
  range.device = physical.device;
  range.mappings.emplace(start, Allocation::Mapping{bytes, handle});
  physical.views.push_back(view);
}

void unmap_physical(void* address) {
  const Lock lock = lock_runtime();
  Allocation& range = range_holding(lock, address);
  const auto mapping = range.mappings.find(range.offset_of(address));
  if (mapping == range.mappings.end()) {
    fail(Status::InvalidHandle, "no mapping of aclrtMapMem starts at ", address);
  }
  auto& views = physicals.at(mapping->second.physical)->views;
  const auto view = std::ranges::find(views, address, &Extent::address);
  blank(*view);
  views.erase(view);
  range.mappings.erase(mapping);
}

void free_all_physical(const Lock& /*lock*/) {
  for (const auto& physical : physicals.all()) std::ranges::for_each(physical->views, blank);
  physicals.clear();
}

}  // namespace hostnpu::runtime
