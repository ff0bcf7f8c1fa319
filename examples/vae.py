"""A variational autoencoder that learns the bundled 8x8 digits, and then draws new ones."""

import argparse

import numpy as np

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tinygrad_edu import Value, data, nn, optim

LATENT = 4


class VAE(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, 2 * LATENT))
        self.decoder = nn.Sequential(nn.Linear(LATENT, 128), nn.ReLU(), nn.Linear(128, 64))

    def forward(self, x: Value) -> Value:
        """The loss for each image: how badly it is rebuilt, and how far its code is from N(0,1)."""
        mean, log_variance = self.encoder(x).chunk(2, dim=1)
        # The noise is an input, so the gradient can pass through the draw.
        code = mean + (0.5 * log_variance).exp() * tg.randn_like(mean)
        rebuilding = F.binary_cross_entropy_with_logits(self.decoder(code), x, reduction="sum")
        divergence = 0.5 * (mean**2 + log_variance.exp() - 1 - log_variance).sum()
        return (rebuilding + divergence) / len(x)


def main(argv: list[str] | None = None) -> list[float]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=100)
    args = parser.parse_args(argv)
    tg.manual_seed(0)

    images = (data.load_digits()[0] > 0.5).astype(np.float32)
    batches = data.DataLoader(images, batch_size=64, shuffle=True, drop_last=True)
    model = VAE()
    optimizer = optim.Adam(model.parameters(), lr=3e-3)

    @tg.jit
    def step(x: Value) -> Value:
        optimizer.zero_grad()
        loss = model(x)
        loss.backward()
        optimizer.step()
        return loss

    losses = [float(np.mean([step(x).item() for x in batches])) for _ in range(args.epochs)]
    print(f"loss: {losses[0]:.1f} in the first epoch, {losses[-1]:.1f} in the last. New digits:\n")
    drawn = model.decoder(tg.randn(8, LATENT)).sigmoid().numpy().reshape(8, 8, 8)
    for row in np.hstack(drawn):
        print("".join(" .+#"[round(3 * pixel)] for pixel in row))
    return losses


if __name__ == "__main__":
    main()
