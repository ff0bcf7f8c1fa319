"""A loss with a second derivative in it: a network solves u'' = -u, with u(0) = 0 and u'(0) = 1.

It never sees the answer, sin(t). The loss is how far it is from obeying the equation.
"""

import argparse

import tinygrad_edu as tg
from tinygrad_edu import Value, nn, optim


def main(argv: list[str] | None = None) -> float:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2000)
    args = parser.parse_args(argv)
    tg.manual_seed(0)

    u = nn.Sequential(nn.Linear(1, 32), nn.Tanh(), nn.Linear(32, 1))
    # Each row depends on its own t alone, so the gradient of the sum is every row's derivative.
    slope = tg.grad(lambda t: u(t).sum())
    curvature = tg.grad(lambda t: slope(t).sum())
    optimizer = optim.Adam(u.parameters(), lr=2e-2)
    schedule = optim.lr_scheduler.CosineAnnealingLR(optimizer, args.steps)
    times, start = tg.linspace(0, 3, 50).unsqueeze(1), tg.zeros(1, 1)

    @tg.jit
    def step() -> Value:
        optimizer.zero_grad()
        equation = ((curvature(times) + u(times)) ** 2).mean()
        loss = equation + (u(start) ** 2 + (slope(start) - 1) ** 2).sum()
        loss.backward()
        optimizer.step()
        return loss

    for number in range(args.steps):
        loss = step()
        schedule.step()
        if number % 500 == 0:
            print(f"step {number}: loss {loss.item():.2g}")
    error = (u(times) - times.sin()).abs().max().item()
    print(f"largest distance from sin(t) on [0, 3]: {error:.2g}")
    return error


if __name__ == "__main__":
    main()
