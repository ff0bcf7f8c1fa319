"""The peers' side of the benchmarks. The cases and the runner are in `tinygrad_edu.bench`."""

from tinygrad_edu.bench.contenders import NETWORKS, Contender

TORCH = Contender(
    "torch",
    "benchmarks.with_torch:eager",
    (*NETWORKS, "jittable", "plain"),
    ("torch",),
    # Left to the system, its threads can end up spinning on one core, hundreds of times slower.
    environment={"OMP_PLACES": "threads", "OMP_PROC_BIND": "spread"},
)
PEERS = [
    TORCH,
    TORCH._replace(
        name="torch.compile", prepare="benchmarks.with_torch:compiled", kinds=NETWORKS, quick=False
    ),
    Contender(
        "jax",
        "benchmarks.with_jax:prepare",
        NETWORKS,
        ("jax", "optax"),
        environment={"JAX_PLATFORMS": "cpu"},
    ),
    Contender("numpy", "benchmarks.with_numpy:by_hand", ("mlp",), (), quick=False),
    Contender("autograd", "benchmarks.with_numpy:autograd", ("mlp",), ("autograd",), quick=False),
    Contender("mygrad", "benchmarks.with_numpy:mygrad", ("mlp",), ("mygrad",), quick=False),
    Contender("micrograd", "benchmarks.with_micrograd:prepare", ("scalar",), ("micrograd",)),
]
