#include "support/harness.h"

int main(int count, char** arguments) {
  return hostnpu::test::run_tests(count > 1 ? arguments[1] : "") ? 0 : 1;
}
