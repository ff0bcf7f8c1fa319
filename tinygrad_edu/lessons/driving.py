"""ALVINN: learn to steer by watching a driver, then drive roads that it has not seen (Ng)."""

from typing import Any

import numpy as np

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tinygrad_edu import data, evaluation, nn, optim
from tinygrad_edu.lessons import _shared
from tinygrad_edu.views import plots

GUSTS = {"calm": 0.005, "stormy": 0.035}  # the wind turns the car by about so many radians a metre


class Alvinn(nn.Module):
    """30x32 pixels in, 4 hidden units, and 30 steering directions out."""

    def __init__(self, usual_view: np.ndarray) -> None:
        self.usual_view = usual_view  # left in, what all views share would saturate the units
        self.hidden, self.output = nn.Linear(30 * 32, 4), nn.Linear(4, 30)

    def forward(self, images: Any) -> tg.Value:
        pixels = (images - self.usual_view).reshape(-1, 30 * 32)
        return self.output(self.hidden(pixels).tanh()).sigmoid()

    def steer(self, image: np.ndarray) -> float:
        return data.steering_of(self(image).numpy()[0])


def trained(images: np.ndarray, steering: np.ndarray) -> Alvinn:
    network, targets = Alvinn(images.mean(axis=0)), data.steering_targets(steering)
    optimizer = optim.Adam(network.parameters(), lr=0.005)
    epochs = 200_000 // len(images)  # the same number of steps, with shifted views or without
    tg.fit(network, images, targets, F.binary_cross_entropy, optimizer, epochs, 64, progress=False)
    return network


def main(argv: list[str] | None = None) -> None:
    args = _shared.options(__file__, __doc__, argv)
    first = 100 * args.seed
    watched = data.Road(first, length=1000).drive()
    views, corrected = data.shifted_views(watched.images, watched.steering, seed=args.seed)
    print(f"watched {len(watched.images):,} views, and shifted them to make {len(views):,}")

    alvinn, plain = trained(views, corrected), trained(watched.images, watched.steering)
    other = data.Road(first + 99).drive()
    for name, network in (("with shifted views", alvinn), ("without them", plain)):
        imitation = evaluation.r2_score(other.steering, [*map(network.steer, other.images)])
        print(f"R^2 against the driver's own steering on a new road, {name}: {imitation:.2f}")

    pilots: dict[str, Any] = {
        "with shifted views": alvinn.steer,
        "without them": plain.steer,
        "constant steering": lambda image: watched.steering.mean(),
    }
    roads = [data.Road(first + k) for k in range(1, 21)]
    for weather, gusts in GUSTS.items():
        drives = {name: [r.drive(steer, gusts) for r in roads] for name, steer in pilots.items()}
        print(f"\n20 new roads, {weather:6}   stayed in lane   mean distance   mean offset")
        for name, each in drives.items():
            stayed = sum(drive.stayed_in_lane for drive in each)
            distance = np.mean([drive.distance for drive in each])
            offset = np.mean([np.abs(drive.offsets).mean() for drive in each])
            print(f"{name:22} {stayed:8} of 20 {distance:13.0f} m {offset:11.2f} m")

    def draw(above: Any, offsets: Any, camera: Any, units: Any) -> None:
        plots.drive({name: each[0] for name, each in drives.items()}, above)
        for each in drives.values():
            offsets.plot(each[0].offsets, linewidth=1)
        offsets.axhspan(-1, 1, color="0.92", zorder=0)
        offsets.set(
            xlabel="metres driven", ylabel="metres left of the middle", title="in the storm"
        )
        plots.images(views[40 :: len(watched.images)][:4], camera)
        camera.set_title("a view, and three shifted copies")
        plots.hidden_weights(alvinn, units, shape=(30, 32))
        units.set_title("the four hidden units")

    _shared.save_figure(args.figure, draw)


if __name__ == "__main__":
    main()
