// A host program as data. The instances are generated from the operators' rows.
#pragma once

#include <c10/core/ScalarType.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <string_view>

namespace hostnpu::programs {

// The nodes of a tree lie in one array, each before those below it.
struct Node {
  enum Kind : uint8_t {
    None,
    Bool,
    Integer,
    Real,
    Text,
    Variable,
    List,
    Call,     // Of the function `text`.
    Keyword,  // An argument of a call, for the parameter `text`.
    Choose,   // A position, given by the parameter `text`, and then a list.
    If,       // A test, and two branches.
    And,
    Or,
    Block,
    Assign,  // A value, and then a variable.
    Unpack,  // A list, and then a variable for each item.
  };

  Kind kind;
  int size;  // With all the nodes below it.
  const char* text;
  double number;

  const Node* first_child() const { return this + 1; }
  const Node* next() const { return this + size; }
};

struct Program {
  std::string_view name;
  const Node* root;
  size_t variables;  // The first are the operator's parameters.
  bool moves;        // It only moves elements, so the half types need no widening.
  // In these three, bit n stands for the parameter at position n.
  uint64_t lists;    // If there are any, it runs once for each position in them.
  uint64_t resizes;  // Outputs whose shapes depend on values.
  uint64_t seeds;    // They only select random numbers.
};

std::span<const Program> all_programs();

}  // namespace hostnpu::programs
