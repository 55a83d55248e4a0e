"""Draw the path of a default fit on kin8nm. Needs the "plot" extra."""

from pathlib import Path

import matplotlib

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
    ax = kp.plot_path(model)
    ax.set_title(f"kin8nm, {n:,} rows: every curve from {model.n_products_} Gram products")
    ax.figure.savefig(options.output, dpi=120)
    print(f"Wrote {options.output}; test RMSE {data.rmse(model.predict(X_test), y_test):.4f}")


if __name__ == "__main__":
    main()
