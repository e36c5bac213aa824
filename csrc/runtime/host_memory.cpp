#include "runtime/host_memory.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>

namespace hostnpu::runtime {
namespace {

// A limit holds for the groups below it, and a container may see only the top one.
uint64_t tightest_limit(const std::string& mount, std::string group, const char* file) {
  uint64_t tightest = std::numeric_limits<uint64_t>::max();
  while (true) {
    std::ifstream text(mount + group + file);
    if (uint64_t limit = 0; text >> limit) tightest = std::min(tightest, limit);
    const size_t slash = group.rfind('/');
    if (slash == std::string::npos) return tightest;
    group.resize(slash);
  }
}

}  // namespace

size_t page_bytes() { return sysconf(_SC_PAGESIZE); }

uint64_t host_memory_bytes(const std::string& root) {
  uint64_t bytes = sysconf(_SC_PHYS_PAGES) * page_bytes();
  std::ifstream groups(root + "/proc/self/cgroup");
  std::string hierarchy;
  std::string controller;
  std::string group;
  while (std::getline(groups, hierarchy, ':') && std::getline(groups, controller, ':') &&
         std::getline(groups, group)) {
    if (controller.empty()) {
      bytes = std::min(bytes, tightest_limit(root + "/sys/fs/cgroup", group, "/memory.max"));
    } else if (controller == "memory") {
      bytes = std::min(
          bytes, tightest_limit(root + "/sys/fs/cgroup/memory", group, "/memory.limit_in_bytes"));
    }
  }
  return bytes;
}

}  // namespace hostnpu::runtime
