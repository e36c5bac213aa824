// The runtime's wait hooks. Several of PyTorch's bindings wait for a stream with the GIL held, and
// the thread that would let the stream go on may need it.
#pragma once

#include <Python.h>

namespace hostnpu::python {

inline void* release_gil() {
  return PyGILState_Check() != 0 && Py_IsInitialized() != 0 ? PyEval_SaveThread() : nullptr;
}

inline void take_gil(void* state) { PyEval_RestoreThread(static_cast<PyThreadState*>(state)); }

}  // namespace hostnpu::python
