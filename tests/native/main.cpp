#include "support/harness.h"

int main(int count, char** arguments) {
  return hostnpu::test::run_tests({arguments + 1, arguments + count}) ? 0 : 1;
}
