// Finds the line of the user's program that a launch comes from. Every launch asks, because any of
// them may turn out to be the first half of a race.
#pragma once

#include <string>
#include <vector>

// One per line, or pair of lines, kept as long as the process.
struct hostnpuSourceLine {
  std::string file;
  int line;
  std::string text;  // "train.py:12", or "train.py:12 via /.../trainer.py:340"
  // Of a pair: the line above alone, and the innermost line of an installed package that it called.
  const hostnpuSourceLine* own = nullptr;
  const hostnpuSourceLine* library = nullptr;
};

namespace hostnpu::python {

// The answer is the innermost frame of the user's own code, or else of an installed package.
// Frames in `frameworks` never count, nor do those in `tools`, such as the standard library,
// except for the packages that are installed there. Each folder ends in a slash.
void start_source_lines(std::vector<std::string> frameworks, std::vector<std::string> tools);

// For exit, when the interpreter frees the frames of threads that may still be launching.
void stop_source_lines();

// Null if there is none. Works with or without the GIL.
const hostnpuSourceLine* current_source_line() noexcept;

}  // namespace hostnpu::python
