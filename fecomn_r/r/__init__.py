"""The private R runtime, and the workers that call the R scripts."""
