"""`to("cuda")`: the same primitives and rules, on CuPy's arrays. Only forwards are written here.

array.py        a stand-in for a NumPy array, which runs each primitive on the GPU
elementwise.py  any chain of elementwise primitives as one kernel
kernels.py      the other simple primitives; fused ones expand to these, as in the compiler
products.py     every product and convolution, on cuBLAS
schedule.py     under `jit`: which terms share a kernel
transfer.py     copying many arrays with one kernel
program.py      a tape as a CUDA graph, which one call replays
"""
