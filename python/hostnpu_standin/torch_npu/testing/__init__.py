"""For test suites that are written in the vendor's style. As there, `testcase` needs expecttest."""
