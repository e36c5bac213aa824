#define Py_BUILD_CORE_MODULE
#include "python/observer/frames.h"

#if PY_VERSION_HEX >= 0x030E0000
#include <internal/pycore_interpframe.h>
#elif PY_VERSION_HEX >= 0x030B0000
#include <internal/pycore_frame.h>
#else
#include <frameobject.h>
#endif

void visit_own_frames(FrameVisitor visit, void* context) {
  PyThreadState* const thread = PyGILState_GetThisThreadState();
  if (thread == NULL) return;
#if PY_VERSION_HEX >= 0x030B0000
#if PY_VERSION_HEX >= 0x030D0000
  _PyInterpreterFrame* frame = thread->current_frame;
#else
  _PyInterpreterFrame* frame = thread->cframe->current_frame;
#endif
  for (; frame != NULL; frame = frame->previous) {
    if (_PyFrame_IsIncomplete(frame)) continue;
#if PY_VERSION_HEX >= 0x030D0000
    PyCodeObject* const code = _PyFrame_GetCode(frame);
#else
    PyCodeObject* const code = frame->f_code;
#endif
    const int offset = _PyInterpreterFrame_LASTI(frame) * (int)sizeof(_Py_CODEUNIT);
    if (visit(code, offset, context)) return;
  }
#else
  for (PyFrameObject* frame = thread->frame; frame != NULL; frame = frame->f_back) {
    if (visit(frame->f_code, frame->f_lasti * (int)sizeof(_Py_CODEUNIT), context)) return;
  }
#endif
}
