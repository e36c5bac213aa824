#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <fstream>
#include <numeric>
#include <random>

#include "support/fixtures.h"

namespace hostnpu::test {
namespace {

constexpr int kUnknownAddress = ACL_ERROR_RT_PARAM_INVALID;

// ThreadSanitizer leaves a program about a terabyte of addresses.
#if defined(__SANITIZE_THREAD__)
constexpr size_t kNearlyFull = 1024 * kMiB;
#else
constexpr size_t kNearlyFull = kMiB * 1024 * 60;
#endif

size_t free_bytes() {
  size_t free = 0;
  size_t total = 0;
  ok(aclrtGetMemInfo(ACL_HBM_MEM, &free, &total));
  return free;
}

size_t mapping_count() {
  std::ifstream maps("/proc/self/maps");
  return std::count(std::istreambuf_iterator<char>(maps), {}, '\n');
}

aclrtMemLocation location_of(const void* address) {
  aclrtPtrAttributes attributes{};
  ok(aclrtPointerGetAttributes(address, &attributes));
  return attributes.location;
}

TEST(memory_on_the_device_faults_on_the_host) {
  const int status = in_child([] {
    open_device();
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    expect(std::signal(SIGSEGV, SIG_DFL) != SIG_ERR);
    expect_equal(*static_cast<volatile char*>(device_memory(8)), 0);
  });
  expect(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
}

TEST(memory_is_charged_as_on_a_card) {
  set_variable("HOSTNPU_MEMORY", "1M");
  open_device();
  char* const first = device_memory(33);
  expect_equal(free_bytes(), kMiB - 96);
  expect_equal(reinterpret_cast<uintptr_t>(first) % 512, 0);
  void* rest = nullptr;
  for (const size_t bytes : {kMiB - 96, SIZE_MAX}) {
    refused(aclrtMalloc(&rest, bytes, ACL_MEM_MALLOC_HUGE_FIRST), ACL_ERROR_RT_MEMORY_ALLOCATION,
            "out of memory");
  }
  ok(aclrtMallocAlign32(&rest, kMiB - 96, ACL_MEM_MALLOC_HUGE_FIRST));
  expect_equal(free_bytes(), 0);
  ok(aclrtSetDevice(1));
  expect_equal(free_bytes(), kMiB);
  ok(aclrtFree(first));
  ok(aclrtSetDevice(0));
  expect_equal(free_bytes(), 96);
}

TEST(memory_is_freed_only_by_its_own_address_and_once) {
  open_device();
  char* const memory = device_memory(256);
  char* const pinned = pinned_memory(256);
  int ordinary = 0;
  refused(aclrtFree(memory + 64), kUnknownAddress, "64 bytes past");
  refused(aclrtFree(pinned), kUnknownAddress);
  refused(aclrtFree(&ordinary), kUnknownAddress);
  refused(aclrtFreeHost(memory), kUnknownAddress);
  ok(aclrtFree(memory));
  ok(aclrtFreeHost(pinned));
  refused(aclrtFree(memory), kUnknownAddress, "already freed");
  refused(aclrtFreeHost(pinned), kUnknownAddress);
  refused(aclrtMemset(memory, 1, 0, 1), kUnknownAddress, "freed");
}

TEST(memory_knows_where_a_pointer_is) {
  ok(aclrtSetDevice(1));
  const aclrtMemLocation device = location_of(device_memory(100) + 99);
  expect(device.type == ACL_MEM_LOCATION_TYPE_DEVICE && device.id == 1);
  expect(location_of(pinned_memory(100) + 1).type == ACL_MEM_LOCATION_TYPE_HOST);
  expect(location_of(&device).type == ACL_MEM_LOCATION_TYPE_UNREGISTERED);
}

TEST(memory_needs_no_mapping_per_allocation) {
  open_device();
  const size_t before = mapping_count();
  std::vector<char*> blocks(100'000);
  for (char*& block : blocks) block = device_memory(100);
  expect(mapping_count() < before + 100);
  for (char* const block : blocks) ok(aclrtFree(block));
}

TEST(memory_keeps_its_contents_while_neighbours_come_and_go) {
  open_device();
  std::mt19937 random(1);
  std::array<std::pair<char*, std::string>, 64> slots{};
  for (int step = 0; step < 4000; ++step) {
    auto& [address, contents] = slots.at(random() % slots.size());
    if (address != nullptr) {
      expect(download(address, contents.size()) == contents);
      ok(aclrtFree(address));
    }
    contents.assign(1 + (random() % (2 << (random() % 14))), static_cast<char>(1 + (step % 100)));
    address = device_memory(contents.size());
    upload(address, contents);
  }
}

TEST(footprint_of_full_devices_is_small_until_they_are_written) {
  set_variable("HOSTNPU_DEVICES", "64");
  set_variable("HOSTNPU_MEMORY", "64G");
  const size_t before = resident_bytes();
  for (int device = 0; device < 64; ++device) {
    ok(aclrtSetDevice(device));
    upload(device_memory(2 * kMiB), "a small tensor");
    expect_equal(reinterpret_cast<uintptr_t>(device_memory(kNearlyFull)) % (2 * kMiB), 0);
  }
  expect(resident_bytes() < before + (20 * kMiB));

  char* const block = device_memory(128 * kMiB);
  ok(aclrtMemset(block, 128 * kMiB, 1, 128 * kMiB));
  expect(resident_bytes() > before + (120 * kMiB));
  ok(aclrtFree(block));
  expect(resident_bytes() < before + (20 * kMiB));
}

TEST(footprint_under_an_address_space_limit_ends_in_a_status) {
  expect_equal(in_child([] {
                 set_variable("HOSTNPU_MEMORY", "1T");
                 open_device();
                 size_t pages = 0;
                 std::ifstream("/proc/self/statm") >> pages;
                 const rlim_t most = (pages * sysconf(_SC_PAGESIZE)) + (512 * kMiB);
                 const rlimit limit{most, most};
                 expect_equal(setrlimit(RLIMIT_AS, &limit), 0);
                 void* block = nullptr;
                 refused(aclrtMalloc(&block, kMiB * 1024 * 512, ACL_MEM_MALLOC_HUGE_FIRST),
                         ACL_ERROR_RT_MEMORY_ALLOCATION, "ulimit -v");
                 expect_equal(free_bytes(), kMiB * kMiB);
                 upload(device_memory(150 * kMiB), "usable");
               }),
               0);
}

TEST(copies_stay_within_their_allocations) {
  open_device();
  char* const memory = device_memory(4);
  upload(memory, "keep");
  refused(aclrtMemcpy(memory, 3, "four", 4, ACL_MEMCPY_HOST_TO_DEVICE), ACL_ERROR_INVALID_PARAM,
          "destMax");
  refused(aclrtMemcpy(memory + 1, 4, "four", 4, ACL_MEMCPY_HOST_TO_DEVICE), kUnknownAddress,
          "runs past");
  refused(aclrtMemset(memory, 9, 0, 5), kUnknownAddress);
  refused(aclrtMemset(memory, SIZE_MAX, 0, SIZE_MAX), ACL_ERROR_INVALID_PARAM, "overflows");
  refused(aclrtMemcpy2d(memory, SIZE_MAX / 2, "x", 1, 1, 4, ACL_MEMCPY_DEFAULT),
          ACL_ERROR_INVALID_PARAM, "overflows");
  refused(aclrtMemcpy(pinned_memory(2), 4, memory, 4, ACL_MEMCPY_DEVICE_TO_HOST), kUnknownAddress);
  ok(aclrtMemcpy(nullptr, 0, nullptr, 0, ACL_MEMCPY_DEFAULT));
  expect_equal(download(memory, 4), "keep");
}

TEST(copies_on_a_stream_check_their_direction) {
  open_device();
  char* const memory = device_memory(4);
  std::string host = "host";
  refused(aclrtMemcpyAsync(host.data(), 4, "four", 4, ACL_MEMCPY_HOST_TO_DEVICE, nullptr),
          kUnknownAddress, "dst is host memory");
  for (const auto kind : {ACL_MEMCPY_HOST_TO_HOST, ACL_MEMCPY_DEFAULT}) {
    refused(aclrtMemcpyAsync(host.data(), 4, "four", 4, kind, nullptr),
            ACL_ERROR_RT_FEATURE_NOT_SUPPORT);
  }
  expect_equal(host, "host");
  ok(aclrtMemcpy(memory, 4, "four", 4, ACL_MEMCPY_DEVICE_TO_HOST));  // This one ignores the kind.
  ok(aclrtMemcpyAsync(host.data(), 4, memory + 1, 3, ACL_MEMCPY_DEFAULT, nullptr));
  expect_equal(host, "ourt");
}

TEST(copies_in_two_dimensions_skip_the_gaps) {
  open_device();
  char* const memory = device_memory(8);
  ok(aclrtMemset(memory, 8, 0x100 + '.', 8));
  ok(aclrtMemcpy2dAsync(memory, 3, "abcdef", 2, 2, 3, ACL_MEMCPY_HOST_TO_DEVICE, nullptr));
  expect_equal(download(memory, 8), "ab.cd.ef");
  std::string column = "---";
  ok(aclrtMemcpy2d(column.data(), 1, memory + 1, 3, 1, 3, ACL_MEMCPY_DEVICE_TO_HOST));
  expect_equal(column, "bdf");
  refused(aclrtMemcpy2d(memory, 1, "abcd", 2, 2, 2, ACL_MEMCPY_DEFAULT), ACL_ERROR_INVALID_PARAM,
          "dpitch");
}

TEST(copies_that_are_large_or_overlap_are_exact) {
  open_device();
  std::string text((5 * kMiB) + 3, ' ');
  std::ranges::generate(text, [random = std::mt19937(2)]() mutable { return random(); });
  char* const memory = device_memory(text.size() + 1);
  upload(memory, text);
  ok(aclrtMemcpy(memory + 1, text.size(), memory, text.size(), ACL_MEMCPY_DEVICE_TO_DEVICE));
  expect(download(memory + 1, text.size()) == text);
}

TEST(copies_between_devices_need_peer_access) {
  ok(aclrtSetDevice(1));
  char* const far = device_memory(4);
  open_device();
  char* const near = device_memory(4);
  upload(near, "peer");
  int32_t can = 0;
  ok(aclrtDeviceCanAccessPeer(&can, 0, 1));
  expect_equal(can, 1);
  const auto copy = [&] { return aclrtMemcpy(far, 4, near, 4, ACL_MEMCPY_DEVICE_TO_DEVICE); };
  refused(copy(), kUnknownAddress, "aclrtDeviceEnablePeerAccess");
  ok(aclrtDeviceEnablePeerAccess(1, 0));
  ok(aclrtDeviceEnablePeerAccess(1, 0));
  ok(copy());
  expect_equal(download(far, 4), "peer");
  ok(aclrtDeviceDisablePeerAccess(1));
  refused(copy(), kUnknownAddress);
}

TEST(virtual_memory_joins_pieces_and_keeps_their_contents) {
  set_variable("HOSTNPU_MEMORY", "8M");
  open_device();
  aclrtPhysicalMemProp prop{ACL_MEM_HANDLE_TYPE_NONE,
                            ACL_MEM_ALLOCATION_TYPE_PINNED,
                            ACL_HBM_MEM_HUGE,
                            {0, ACL_MEM_LOCATION_TYPE_DEVICE},
                            0};
  size_t piece = 0;
  ok(aclrtMemGetAllocationGranularity(&prop, ACL_RT_MEM_ALLOC_GRANULARITY_RECOMMENDED, &piece));
  expect_equal(piece, 2 * kMiB);
  void* reserved = nullptr;
  ok(aclrtReserveMemAddress(&reserved, 100 * piece, 0, nullptr, 1));
  char* const range = static_cast<char*>(reserved);
  aclrtDrvMemHandle first = nullptr;
  aclrtDrvMemHandle second = nullptr;
  refused(aclrtMallocPhysical(&first, piece + 1, &prop, 0), ACL_ERROR_INVALID_PARAM, "multiple");
  refused(aclrtMallocPhysical(&first, 5 * piece, &prop, 0), ACL_ERROR_RT_MEMORY_ALLOCATION);
  ok(aclrtMallocPhysical(&first, piece, &prop, 0));
  ok(aclrtMallocPhysical(&second, piece, &prop, 0));
  expect_equal(free_bytes(), 2 * piece);

  ok(aclrtMapMem(range, piece, 0, first, 0));
  refused(aclrtMemset(range + piece - 2, 4, 0, 4), kUnknownAddress, "mapped");
  refused(aclrtMapMem(range, piece, 0, second, 0), kUnknownAddress, "already mapped");
  refused(aclrtMapMem(range + piece, 2 * piece, 0, second, 0), ACL_ERROR_INVALID_PARAM);
  ok(aclrtMapMem(range + piece, piece, 0, second, 0));
  upload(range + piece - 2, "seam");
  refused(aclrtFreePhysical(second), kUnknownAddress, "aclrtUnmapMem");
  refused(aclrtReleaseMemAddress(range), kUnknownAddress, "aclrtUnmapMem");
  refused(aclrtFree(range), kUnknownAddress);

  ok(aclrtUnmapMem(range + piece));
  refused(aclrtUnmapMem(range + piece), kUnknownAddress);
  ok(aclrtMapMem(range + (7 * piece), piece, 0, second, 0));
  expect_equal(download(range + (7 * piece), 2), "am");
  ok(aclrtUnmapMem(range));
  ok(aclrtUnmapMem(range + (7 * piece)));
  ok(aclrtFreePhysical(first));
  ok(aclrtFreePhysical(second));
  ok(aclrtReleaseMemAddress(range));
  expect_equal(free_bytes(), 4 * piece);
}

}  // namespace
}  // namespace hostnpu::test
