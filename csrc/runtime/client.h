// What the program's language adds to findings: where a call came from, and how to warn of it.
#pragma once

struct hostnpuSourceLine;

namespace hostnpu::runtime {

// Opaque here. It lasts as long as the process and is the only one for its line.
using SourceLine = ::hostnpuSourceLine;

// The functions are called on any thread, and only `describe` with the runtime's lock held.
struct Client {
  const SourceLine* (*source_line)();
  const char* (*describe)(const SourceLine* source);  // "train.py:12"
  void (*warn)(const char* text, const SourceLine* source);
  // The calls that mend a race, in the program's own terms.
  const char* order_streams;
  const char* await_stream;
};

// That of a C program until `set_client`: no source lines, and warnings on stderr.
const Client& client();

// Null members take the values of a C program's.
void set_client(Client replacement);

}  // namespace hostnpu::runtime
