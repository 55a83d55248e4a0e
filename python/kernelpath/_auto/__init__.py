"""A raw table's fit: encode it, learn the kernels, call `fit_model` for each, and blend."""
