/* Reads the calling thread's Python stack without the GIL.
 *
 * Operators run with the GIL released, and the public interface would both need it and allocate.
 * A thread's own frames cannot change while it is inside a C call, so reading them is safe, but it
 * takes the interpreter's internal headers. Those are C, and this is the only file to know them. */
#pragma once

#include <Python.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Returns true to end the walk. `offset` is that of the current instruction, in bytes. */
typedef int (*FrameVisitor)(PyCodeObject* code, int offset, void* context);

/* Innermost first. Visits nothing on a thread that runs no Python code. */
void visit_own_frames(FrameVisitor visit, void* context);

#ifdef __cplusplus
}
#endif
