/* The stand-in's lib/libtorch_npu.so: a linker script, for extensions that pass -ltorch_npu and use
   nothing of it, as DeepSpeed's do. It defines no symbol, and leaves nothing to load at run time. */
INPUT(-lc)
