"""scikit-learn's interface, and nothing else. An estimator checks its input, and keeps a fit."""
