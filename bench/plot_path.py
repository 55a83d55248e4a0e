"""Draw the path of a default fit on kin8nm. Needs the "plot" extra."""

from pathlib import Path

import matplotlib
from matplotlib import pyplot

import kernelpath as kp
from common import data
from common.command import make_parser


def main() -> None:
    parser = make_parser(__doc__, needs_data=True)
    default = Path(__file__).resolve().parents[1] / "docs" / "path.png"
    parser.add_argument("--output", type=Path, default=default, help="default: docs/path.png")
    options = parser.parse_args()

    n = options.n or data.TRAINING_ROWS["kin8nm"]
    X, y, X_test, y_test = data.load(options.data, "kin8nm", n)
    model = kp.KernelRegressor(gamma=1 / X.shape[1]).fit(X, y)
    matplotlib.use("Agg")
    figure, axes = pyplot.subplots(1, 2, figsize=(11, 4), layout="constrained", sharey=True)
    for x, ax in zip(("time", "iterations"), axes, strict=True):
        kp.plot_path(model, x=x, ax=ax)
    figure.suptitle(f"kin8nm, {n:,} rows: every curve from {model.n_products_} products")
    figure.savefig(options.output, dpi=100)
    print(f"Wrote {options.output}; test RMSE {data.rmse(model.predict(X_test), y_test):.4f}")


if __name__ == "__main__":
    main()
