// The mechanism behind the foreach forms.
#pragma once

#include <initializer_list>
#include <string_view>

#include "ops/checks.h"
#include "ops/plan.h"

namespace hostnpu::ops {

struct ListLength {
  std::string_view name;
  size_t length;
};

// One part for each position in the lists, which must be equally long.
template <class MakePart>
Plan for_each_position(std::initializer_list<ListLength> lists, const MakePart& make_part) {
  const ListLength& first = *lists.begin();
  for (const ListLength& list : lists) {
    if (list.length == first.length) continue;
    refuse(list.name, " has ", list.length, " entries, but must have the ", first.length, " of ",
           first.name, '.');
  }
  Plan plan;
  bool in_place = true;
  for (size_t position = 0; position < first.length; ++position) {
    Plan part = make_part(position);
    in_place &= part.always_works_in_place();
    plan.append(std::move(part));
  }
  if (in_place) plan.works_in_place();
  return plan;
}

}  // namespace hostnpu::ops
