"""Learning map, reinforcement: learn to catch a falling ball from the score alone (Lee)."""

from typing import Any

import numpy as np

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tinygrad_edu import nn, optim
from tinygrad_edu.lessons import _shared
from tinygrad_edu.views import plots

WIDTH, HEIGHT = 7, 8


def play(policy: Any, games: int, random: np.random.Generator) -> tuple[np.ndarray, Any]:
    """Whether each ball was caught, and -log of the probability of all the moves in each game."""
    ball, paddle = random.integers(WIDTH, size=(2, games))
    surprise: Any = 0
    for _ in range(HEIGHT):
        logits = policy(tg.tensor(np.hstack([np.eye(WIDTH)[ball], np.eye(WIDTH)[paddle]])))
        moves = np.argmax(logits.numpy() + random.gumbel(size=(games, 3)), axis=1)  # a draw
        surprise = surprise + F.cross_entropy(logits, moves, reduction="none")
        paddle = np.clip(paddle + moves - 1, 0, WIDTH - 1)
    return ball == paddle, surprise


def main(argv: list[str] | None = None) -> None:
    args = _shared.options(__file__, __doc__, argv, seeds=3)
    progress: dict[str, list[float]] = {}

    def trial(seed: int) -> dict[str, float]:
        random = np.random.default_rng(seed)
        policy = nn.Sequential(nn.Linear(2 * WIDTH, 32), nn.Tanh(), nn.Linear(32, 3))
        optimizer, progress[f"seed {seed}"] = optim.Adam(policy.parameters(), lr=0.02), []
        for _ in range(150):
            caught, surprise = play(policy, 128, random)
            # REINFORCE: nobody says which move was right. Make the better games' moves likelier.
            optimizer.zero_grad()
            (surprise * (caught - caught.mean())).mean().backward()
            optimizer.step()
            progress[f"seed {seed}"].append(caught.mean())
        players = {"learned": policy, "baseline: random moves": lambda x: tg.zeros(len(x), 3)}
        return {name: play(player, 2000, random)[0].mean() for name, player in players.items()}

    scores = _shared.over_seeds(trial, args, "share of balls caught")

    def draw(left: Any, right: Any) -> None:
        plots.history(progress, left, measure="share caught")
        plots.scores(scores, right, measure="share caught")

    _shared.save_figure(args.figure, draw)


if __name__ == "__main__":
    main()
