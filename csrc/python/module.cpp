#include "python/bindings.h"

PYBIND11_MODULE(_C, module) { module.doc() = "The npu backend. Loading it registers the device."; }
