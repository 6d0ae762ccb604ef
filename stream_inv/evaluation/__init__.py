"""How well a model does: folds, reports, plots and the latency harness."""
