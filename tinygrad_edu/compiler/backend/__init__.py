"""From a kernel's Python loops to machine code, through LLVM."""
