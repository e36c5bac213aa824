// npu-smi, as far as build files and test suites read it. It lists the simulated devices.
#include <algorithm>
#include <cstdio>
#include <string_view>
#include <vector>

#include "hostnpu/hostnpu.h"

namespace {

constexpr unsigned kMiBShift = 20;

// llama.cpp takes the chip's name from the third field of line 7.
void list_devices(const hostnpuInfo& info) {
  const char* const rule = "+---------------------------+---------------+--------------------+";
  std::string_view name = info.soc;
  name.remove_prefix(std::string_view("Ascend").size());
  std::printf("%s\n| %-62s |\n%s\n", rule, "npu-smi, simulated by hostnpu. There is no card.",
              rule);
  std::printf("| NPU   Name                | Health        | Memory(MB)         |\n");
  std::printf("|                           |               |                    |\n%s\n", rule);
  for (unsigned device = 0; device < info.deviceCount; ++device) {
    std::printf("| %-5u %-19.*s | OK            | %-18llu |\n%s\n", device,
                static_cast<int>(name.size()), name.data(),
                static_cast<unsigned long long>(info.capacity >> kMiBShift), rule);
  }
}

}  // namespace

int main(int count, char** values) {
  const std::vector<std::string_view> words(values + 1, values + count);
  hostnpuInfo info;
  if (hostnpuGetInfo(&info) != ACL_SUCCESS) {
    static_cast<void>(std::fprintf(stderr, "npu-smi: %s\n", aclGetRecentErrMsg()));
    return 1;
  }
  if (words == std::vector<std::string_view>{"info"}) {
    list_devices(info);
  } else if (!words.empty() && words[0] == "info" && std::ranges::count(words, "health") == 1) {
    std::printf("Simulated by hostnpu\nHealth : OK\n");
  } else {
    static_cast<void>(
        std::fputs("npu-smi: this one is simulated by hostnpu. It has only `npu-smi info` and "
                   "`npu-smi info -t health`.\n",
                   stderr));
    return 2;
  }
  return 0;
}
