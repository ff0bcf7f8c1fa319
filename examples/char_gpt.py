"""A small GPT that learns a text file character by character, and then writes in its style."""

import argparse
from pathlib import Path

import numpy as np

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tinygrad_edu import Value, nn, optim

CONTEXT, WIDTH, HEADS, BLOCKS = 32, 64, 4, 2


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.qkv, self.mix = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x: Value) -> Value:
        q, k, v = self.qkv(self.norm(x)).view(*x.shape[:2], 3, HEADS, -1).permute(2, 0, 3, 1, 4)
        attended = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.mix(attended.transpose(1, 2).reshape(x.shape))
        return x + self.mlp(x)


class GPT(nn.Module):
    def __init__(self, symbols: int) -> None:
        super().__init__()
        self.tokens, self.places = nn.Embedding(symbols, WIDTH), nn.Embedding(CONTEXT, WIDTH)
        self.blocks = nn.Sequential(*(Block() for _ in range(BLOCKS)))
        self.head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, symbols))

    def forward(self, ids: Value) -> Value:
        return self.head(self.blocks(self.tokens(ids) + self.places.weight[: ids.shape[1]]))


def windows(ids: Value, count: int) -> Value:
    """Random stretches of the text, one longer than the context: the extra one is a target."""
    return ids[tg.randint(len(ids) - CONTEXT, (count, 1)) + tg.arange(CONTEXT + 1)]


def main(argv: list[str] | None = None) -> float:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="text in UTF-8")
    parser.add_argument("--steps", type=int, default=3000)
    parser.add_argument("--write", type=int, default=400, help="how many characters")
    args = parser.parse_args(argv)
    tg.manual_seed(0)

    text = args.file.read_text("utf-8-sig")
    if len(text) < 20 * CONTEXT:
        parser.error(f"the text needs {20 * CONTEXT} characters or more, and has {len(text)}")
    symbols, ids = np.unique(list(text), return_inverse=True)
    train, held_out = map(tg.tensor, np.split(ids, [len(ids) * 9 // 10]))
    checks = windows(held_out, 64)
    model = GPT(len(symbols))
    optimizer = optim.AdamW(model.parameters(), lr=3e-3)
    schedule = optim.lr_scheduler.CosineAnnealingLR(optimizer, args.steps)

    def loss_on(batch: Value) -> Value:
        return F.cross_entropy(model(batch[:, :-1]).flatten(0, 1), batch[:, 1:].flatten())

    @tg.jit
    def step(batch: Value) -> None:
        optimizer.zero_grad()
        loss_on(batch).backward()
        optimizer.step()

    for number in range(1, args.steps + 1):
        step(windows(train, 16))
        schedule.step()
        if number % 500 == 0 or number == args.steps:
            loss = loss_on(checks).item()
            print(f"step {number}: held-out loss {loss:.3f}")

    written = train[:1].tolist()
    with tg.no_grad():
        for _ in range(args.write):
            chances = model(tg.tensor([written[-CONTEXT:]]))[0, -1].softmax(0)
            written.append(tg.multinomial(chances, 1).item())
    print("".join(symbols[written]))
    return loss


if __name__ == "__main__":
    main()
