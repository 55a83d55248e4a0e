"""Predict prices from a raw table, see which columns matter, and give each price a range.

The table of house sales has numbers, text, dates and gaps, and goes into the model as it is.

Run `python table.py [PICTURE]`. It needs pandas and Matplotlib.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import kernelpath as kp


def house_sales(n: int) -> pd.DataFrame:
    """Make up n sales, with prices in thousands. The agent has no effect on the price."""
    rng = np.random.default_rng(0)
    area = rng.lognormal(4.5, 0.3, n)
    district = rng.choice(["centre", "harbour", "hills"], n)
    built = rng.integers(1900, 2015, n)
    day = rng.integers(0, 3650, n)
    rate = np.where(district == "centre", 4.0, 3.0) + (built - 1960) / 150 + day / 3650
    return pd.DataFrame(
        {
            "area": area,
            "district": district,
            "built": np.where(rng.random(n) < 0.1, np.nan, built),
            "sold": np.datetime64("2015-01-01") + day,
            "agent": rng.choice(["Ada", "Ben", "Cleo"], n),
            "price": area * rate * rng.normal(1, 0.06, n),
        }
    )


def main(picture: str = "table.png") -> None:
    houses = house_sales(1000)
    print(houses.head(3), end="\n\n")
    prices = houses.pop("price").to_numpy()
    train, test, actual = houses[:500], houses[500:], prices[500:]

    model = kp.AutoKernelRegressor().fit(train, prices[:500])
    predicted = model.predict(test)
    lower, upper = model.predict_interval(test, coverage=0.9)
    importances = pd.Series(model.feature_importances_, houses.columns).sort_values()

    print(f"R^2 on new sales: {model.score(test, actual):.3f}")
    print(f"share inside their 90% interval: {np.mean((lower <= actual) & (actual <= upper)):.3f}")
    for column, share in importances[::-1].items():
        print(f"importance of {column}: {share:.2f}")

    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
    left.barh(importances.index, importances)
    left.set(title="Which columns matter", xlabel="importance")
    shown = np.argsort(predicted[:40])
    right.vlines(range(40), lower[shown], upper[shown], lw=4, alpha=0.4, label="90% interval")
    right.plot(actual[shown], "k.", label="actual price")
    right.set(title="Forty new sales", xlabel="sale, in order of predicted price")
    right.set(ylabel="price (thousands)")
    right.legend(frameon=False)
    figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
