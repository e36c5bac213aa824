#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <tuple>

#include "runtime/host_memory.h"
#include "support/fixtures.h"

namespace hostnpu::test {
namespace {

constexpr uint64_t kGiB = 1024 * kMiB;

hostnpuInfo info_with(const char* variable, const char* value) {
  set_variable(variable, value);
  hostnpuInfo info{};
  ok(hostnpuGetInfo(&info));
  return info;
}

TEST(settings_have_defaults_also_when_empty) {
  for (const char* name :
       {"HOSTNPU_DEVICES", "HOSTNPU_MEMORY", "HOSTNPU_STRICT", "HOSTNPU_CHECK"}) {
    set_variable(name, " ");
  }
  const hostnpuInfo info = info_with("HOSTNPU_CHIP", "");
  expect_equal(std::string(info.soc), "Ascend910B3");
  expect_equal(info.deviceCount, 2);
  expect_equal(info.capacity, std::min(64 * kGiB, runtime::host_memory_bytes()));
  expect(!info.strict && info.check && !info.initialized);
}

TEST(settings_name_a_chip_by_soc_or_family) {
  using Case = std::tuple<const char*, const char*, const char*, int, uint64_t>;
  for (const auto& [typed, soc, family, version, memory] : {
           Case{"910", "Ascend910A", "910", 102, 32},
           Case{"Ascend910B", "Ascend910B", "910", 104, 32},
           Case{"910b", "Ascend910B3", "A2", 223, 64},
           Case{" a2\r", "Ascend910B3", "A2", 223, 64},
           Case{"ASCEND910B4", "Ascend910B4", "A2", 224, 32},
           Case{"910B2c", "Ascend910B2C", "A2", 222, 64},
           Case{"\"310p\"", "Ascend310P3", "310P", 202, 24},
           Case{"310B", "Ascend310B4", "310B", 243, 8},
           Case{"910_93", "Ascend910_9391", "A3", 250, 64},
           Case{"950", "Ascend950PR", "950", 260, 128},
           Case{"ascend950dt_9582", "Ascend950DT_9582", "950", 260, 144},
       }) {
    const hostnpuInfo info = info_with("HOSTNPU_CHIP", typed);
    expect_equal(std::string(aclrtGetSocName()), soc);
    expect_equal(std::string(info.family), family);
    expect_equal(info.socVersion, version);
    expect_equal(info.cardCapacity, memory * kGiB);
    const bool since_a2 = version >= 220 && std::string(family) != "310B";
    expect_equal((info.dtypes >> ACL_BF16 & 1) != 0, since_a2);
    expect_equal((info.dtypes >> ACL_HIFLOAT8 & 1) != 0, version == 260);
  }
}

TEST(settings_read_sizes_in_powers_of_1024) {
  using Case = std::pair<const char*, uint64_t>;
  for (const auto& [typed, bytes] :
       {Case{"128MiB", 128 * kMiB}, Case{"16G", 16 * kGiB}, Case{"1.5 gb", 1536 * kMiB},
        Case{" 2Gi ", 2 * kGiB}, Case{"512k", 512 * 1024}, Case{"'1T'", 1024 * kGiB},
        Case{"1073741824", kGiB}}) {
    expect_equal(info_with("HOSTNPU_MEMORY", typed).capacity, bytes);
  }
}

TEST(settings_read_switches_in_any_usual_spelling) {
  for (const char* on : {"1", "true", "Yes", " ON "})
    expect(info_with("HOSTNPU_STRICT", on).strict);
  for (const char* off : {"0", "False", "no", "off"})
    expect(!info_with("HOSTNPU_CHECK", off).check);
}

TEST(settings_select_visible_devices_as_the_vendor_does) {
  set_variable("HOSTNPU_DEVICES", "4");
  using Case = std::pair<const char*, int>;
  for (const auto& [list, count] :
       {Case{"0,1,2,3", 4}, Case{" 1,3 ", 2}, Case{"", 0}, Case{"1,0", 0}, Case{"1,1", 0},
        Case{"0,,1", 1}, Case{"0,7,1", 1}, Case{"0,1x,2", 2}, Case{"0, 1", 1}, Case{"-1", 0}}) {
    expect_equal(info_with("ASCEND_RT_VISIBLE_DEVICES", list).deviceCount, count);
  }
  refused(aclrtSetDevice(0), ACL_ERROR_RT_INVALID_DEVICEID, "ASCEND_RT_VISIBLE_DEVICES='-1'");
}

TEST(settings_that_are_bad_are_named_and_can_be_corrected) {
  using Case = std::tuple<const char*, const char*, const char*>;
  for (const auto& [variable, value, accepted] : {
           Case{"HOSTNPU_CHIP", "H100", "310P"},
           Case{"HOSTNPU_CHIP", "Ascend950<b>", "Ascend910B3"},
           Case{"HOSTNPU_DEVICES", "0", "1 to 64"},
           Case{"HOSTNPU_DEVICES", "65", "1 to 64"},
           Case{"HOSTNPU_DEVICES", "0,1", "1 to 64"},
           Case{"HOSTNPU_MEMORY", "16", "with a unit"},
           Case{"HOSTNPU_MEMORY", "1,5G", "1.5 gb"},
           Case{"HOSTNPU_MEMORY", "-1G", "16G"},
           Case{"HOSTNPU_MEMORY", "nan", "16G"},
           Case{"HOSTNPU_MEMORY", "2T", "up to 1 TiB"},
           Case{"HOSTNPU_STRICT", "2", "0 or 1"},
           Case{"HOSTNPU_CHECK", "maybe", "0 or 1"},
           Case{"HOSTNPU_ISA", "mmx", "ISAs that this CPU can run"},
       }) {
    set_variable(variable, value);
    refused(aclInit(nullptr), ACL_ERROR_INVALID_PARAM, concat(variable, "='", value, "'"));
    refused(aclrtSetDevice(0), ACL_ERROR_INVALID_PARAM, accepted);
    set_variable(variable, "");
  }
  ok(aclInit(nullptr));
  ok(aclrtSetDevice(0));
}

TEST(settings_are_fixed_from_the_first_device_to_finalisation) {
  open_device();
  const hostnpuInfo info = info_with("HOSTNPU_CHIP", "310P");
  expect(info.initialized);
  expect_equal(std::string(info.family), "A2");
  ok(aclFinalize());
  expect_equal(std::string(aclrtGetSocName()), "Ascend310P3");
}

TEST(host_memory_is_the_tightest_control_group_limit) {
  namespace fs = std::filesystem;
  const fs::path root = fs::temp_directory_path() / concat("hostnpu-cgroup-", getpid());
  const auto write = [&](const char* name, const char* text) {
    fs::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  };
  write("proc/self/cgroup", "0::/jobs/7\n");
  write("sys/fs/cgroup/jobs/7/memory.max", "max\n");
  write("sys/fs/cgroup/jobs/memory.max", "3000000\n");
  const uint64_t unified = runtime::host_memory_bytes(root);
  write("proc/self/cgroup", "5:cpu,cpuacct:/docker/1\n4:memory:/docker/1\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "2000000\n");
  const uint64_t legacy = runtime::host_memory_bytes(root);
  fs::remove_all(root);
  expect_equal(unified, 3000000);
  expect_equal(legacy, 2000000);
}

}  // namespace
}  // namespace hostnpu::test
