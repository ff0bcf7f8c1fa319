"""What backprop does: one example through a 2-2-1 network, and its error carried back (Ng)."""

import numpy as np

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tinygrad_edu.lessons import _shared


def main(argv: list[str] | None = None) -> None:
    args = _shared.options(__file__, __doc__, argv)
    random = np.random.default_rng(args.seed)
    x, y = tg.Value([[1.0, -2.0]], requires_grad=False), np.ones((1, 1))
    W1, W2 = (tg.Value(random.uniform(-1, 1, shape).round(1)) for shape in [(2, 2), (2, 1)])

    z2 = x @ W1
    a2 = z2.sigmoid()
    z3 = a2 @ W2
    cost = F.binary_cross_entropy_with_logits(z3, y, reduction="sum")

    explanation = tg.explain(cost)
    print(f"{explanation}\n\n{explanation.why(W1, (0, 1))}\n")

    # The lecture's "errors" are nothing but the cost's derivatives at each z.
    cost.backward()
    delta3 = z3.sigmoid().numpy() - y
    delta2 = delta3 @ W2.data.T * a2.data * (1 - a2.data)
    print(f"delta3 = a3 - y                      {delta3.round(5)}, and dJ/dz3 {z3.grad.round(5)}")
    print(f"delta2 = delta3 W2' * a2 * (1 - a2)  {delta2.round(5)}, and dJ/dz2 {z2.grad.round(5)}")

    with _shared.saving(args.figure):
        tg.draw(cost, args.figure)


if __name__ == "__main__":
    main()
