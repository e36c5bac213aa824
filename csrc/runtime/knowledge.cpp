#include "runtime/knowledge.h"

#include <algorithm>
#include <iterator>

namespace hostnpu::runtime {

Knowledge KnowledgeMap::worst(size_t begin, size_t end) const {
  auto change = changes_.upper_bound(begin);
  Knowledge found = change == changes_.begin() ? Knowledge::Known : std::prev(change)->second;
  for (; change != changes_.end() && change->first < end; ++change) {
    found = std::max(found, change->second);
  }
  return found;
}

void KnowledgeMap::set(size_t begin, size_t end, Knowledge knowledge) {
  if (begin == end) return;
  const Knowledge before = begin == 0 ? Knowledge::Known : worst(begin - 1, begin);
  const Knowledge after = worst(end, end + 1);
  changes_.erase(changes_.lower_bound(begin), changes_.upper_bound(end));
  if (before != knowledge) changes_.emplace(begin, knowledge);
  if (after != knowledge) changes_.emplace(end, after);
}

}  // namespace hostnpu::runtime
