"""Folds, the benchmark and fitted models."""
