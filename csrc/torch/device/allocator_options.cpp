#include "torch/device/allocator_options.h"

#include <c10/util/Exception.h>
#include <c10/util/StringUtil.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cctype>
#include <charconv>
#include <string>
#include <vector>

namespace hostnpu::backend {
namespace {

const AllocatorOptions kDefaultAllocatorOptions;
// Earlier ones are never freed, since another thread may be allocating by them.
std::atomic<const AllocatorOptions*> current_allocator_options = &kDefaultAllocatorOptions;

// One key:value pair. Each reader throws if the value is not of its kind.
struct Setting {
  std::string_view origin;
  std::string_view key;
  std::string_view value;

  template <class... Parts>
  void require(bool valid, const Parts&... accepted) const {
    TORCH_CHECK(valid, origin, " has \"", key, ':', value, "\"; ", key, " accepts ", accepted...,
                '.');
  }

  template <class Number>
  static std::optional<Number> number(std::string_view text) {
    Number result = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), result);
    if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
    return result;
  }

  size_t whole_number(uint32_t least, std::optional<uint32_t> most = std::nullopt) const {
    const auto given = number<uint32_t>(value);
    require(given && given >= least && (!most || given <= most), "a whole number from ", least,
            most ? c10::str(" to ", *most) : " up");
    return given.value_or(0);
  }

  size_t mebibytes(uint32_t least, std::optional<uint32_t> most = std::nullopt) const {
    return whole_number(least, most) << 20;
  }

  double fraction(bool with_ends) const {
    const double given = number<double>(value).value_or(-1);
    require(with_ends ? given >= 0 && given <= 1 : given > 0 && given < 1,
            with_ends ? "a number from 0 to 1" : "a number between 0 and 1");
    return given;
  }

  bool flag() const {
    require(value == "True" || value == "False", "True or False");
    return value == "True";
  }

  size_t power_of_two(std::string_view text) const {
    const auto given = number<uint32_t>(text);
    require(given && (*given == 0 || std::has_single_bit(*given)),
            "a power of two, or a list of them by size in MiB, such as [256:1,512:2,>:4]");
    return given.value_or(0);
  }
};

// At the commas that are outside brackets. Leaves out what is empty.
std::vector<std::string_view> split_entries(std::string_view origin, std::string_view text) {
  std::vector<std::string_view> entries;
  while (!text.empty()) {
    size_t end = text.find_first_of(",[");
    if (end != text.npos && text[end] == '[') {
      end = text.find(']', end);
      TORCH_CHECK(end != text.npos, origin, " has a \"[\" without its \"]\".");
      end = text.find(',', end);
    }
    if (end != 0) entries.push_back(text.substr(0, end));
    text.remove_prefix(end == text.npos ? text.size() : end + 1);
  }
  return entries;
}

// An entry of the list holds for its size. The first also holds below, and ">" above the last.
void read_divisions(const Setting& setting, AllocatorOptions& into) {
  auto& divisions = into.divisions;
  const std::string_view value = setting.value;
  if (!value.starts_with('[') || !value.ends_with(']')) {
    return divisions.fill(setting.power_of_two(value));
  }
  size_t covered = 0;
  for (const std::string_view entry :
       split_entries(setting.origin, value.substr(1, value.size() - 2))) {
    const std::string_view size = entry.substr(0, entry.find(':'));
    const size_t count =
        setting.power_of_two(entry.substr(std::min(size.size() + 1, entry.size())));
    const size_t end = size == ">" ? divisions.size()
                                   : std::clamp<size_t>(std::bit_width(setting.power_of_two(size)),
                                                        1, divisions.size());
    const size_t begin = size == ">" || covered == 0 ? covered : end - 1;
    std::fill(divisions.begin() + begin, divisions.begin() + end, count);
    covered = end;
  }
}

struct AllocatorKey {
  std::string_view name;
  // Null for those that concern pinned memory or timing, and change no figure here.
  void (*read)(const Setting&, AllocatorOptions&) = nullptr;
};

constexpr AllocatorKey kAllocatorKeys[] = {
    {"max_split_size_mb",
     [](auto& given, auto& into) { into.max_split_size = given.mebibytes(20); }},
    {"per_process_memory_fraction",
     [](auto& given, auto& into) { into.memory_fraction = given.fraction(/*with_ends=*/true); }},
    {"expandable_segments", [](auto& given, auto& into) { into.expandable = given.flag(); }},
    {"garbage_collection_threshold",
     [](auto& given, auto& into) {
       into.collection_threshold = given.fraction(/*with_ends=*/false);
     }},
    {"large_segment_size_mb",
     [](auto& given, auto& into) { into.shared_segment = given.mebibytes(11); }},
    {"max_non_split_rounding_mb",
     [](auto& given, auto& into) { into.max_unsplit_excess = given.mebibytes(20); }},
    {"page_size", [](auto& given, auto& into) { into.giant_pages = given.value == "1g"; }},
    {"roundup_power2_divisions", read_divisions},
    {"segment_size_mb",
     [](auto& given, auto& into) { into.expandable_page = given.mebibytes(20, 512); }},
    {"base_addr_aligned_kb",
     [](auto& given, auto& into) { into.alignment = given.whole_number(0, 16) << 10; }},
    {"multi_stream_lazy_reclaim"},
    {"pin_memory_expandable_segments"},
    {"pinned_max_cached_size_mb"},
    {"pinned_max_round_threshold_mb"},
    {"pinned_mem_register"},
    {"pinned_reserve_segment_size_mb"},
    {"pinned_use_background_threads"},
    {"release_lock_on_npumalloc"},
    {"throw_on_npumalloc_oom"},
};

void read_entry(std::string_view origin, std::string_view entry, AllocatorOptions& into) {
  const size_t colon = entry.find(':');
  TORCH_CHECK(colon != entry.npos && colon + 1 < entry.size(), origin, " has \"", entry,
              "\"; it accepts key:value pairs separated by commas.");
  const Setting setting{origin, entry.substr(0, colon), entry.substr(colon + 1)};
  std::vector<std::string_view> names;
  for (const AllocatorKey& key : kAllocatorKeys) {
    names.push_back(key.name);
    if (key.name != setting.key) continue;
    if (key.read != nullptr) key.read(setting, into);
    return;
  }
  TORCH_CHECK(false, origin, " has the unknown key \"", setting.key, "\"; it accepts ",
              c10::Join(", ", names), ".");
}

}  // namespace

void set_allocator_options(std::string_view origin, std::string_view text) {
  std::string compact(text);
  std::erase_if(compact, [](unsigned char each) { return std::isspace(each) != 0; });
  // As on a card, a second text resets these three and keeps the rest.
  AllocatorOptions read = allocator_options();
  read.max_split_size = kDefaultAllocatorOptions.max_split_size;
  read.collection_threshold = 0;
  read.divisions = {};
  for (const std::string_view entry : split_entries(origin, compact))
    read_entry(origin, entry, read);
  const bool limits_splits = read.max_split_size != kDefaultAllocatorOptions.max_split_size;
  TORCH_CHECK(!read.expandable || (!limits_splits && read.collection_threshold == 0), origin,
              " has expandable_segments:True and ",
              limits_splits ? "max_split_size_mb" : "garbage_collection_threshold",
              "; a card accepts only one of the two.");
  current_allocator_options = new AllocatorOptions(read);
}

const AllocatorOptions& allocator_options() {
  return *current_allocator_options.load(std::memory_order_acquire);
}

}  // namespace hostnpu::backend
