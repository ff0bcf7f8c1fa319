"""Generated tables with a known rule, for the tests of `tabular` and its commands."""

import numpy as np
import pandas as pd

SOILS = {"clay": 0.0, "sand": 4.0, "Peat moss": -4.0}


def garden(rows=200, seed=0):
    """`height` is 10 + 0.01 water + 2 sun^2 + the soil's share, and `size` is its band."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "plant_id": np.arange(rows) + 1000,
            "water": random.uniform(100, 900, rows).round(1),
            "sun": random.uniform(-2, 2, rows).round(2),
            "soil": random.choice(list(SOILS), rows),
            "sown": np.datetime64("2023-01-01") + random.integers(0, 90, rows).astype("m8[D]"),
            "remark": [f"plant number {row} looks well" for row in range(rows)],
        }
    )
    height = 10 + 0.01 * table["water"] + 2 * table["sun"] ** 2 + table["soil"].map(SOILS)
    table["height"] = (height + random.normal(0, 0.1, rows)).round(2)
    table["size"] = np.array(["small", "medium", "tall"])[np.digitize(height, [15, 20])]
    return table
