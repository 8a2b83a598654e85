# The columns, their squares and their pairwise products.
quadratic <- function(x) {
  pairs <- which(upper.tri(diag(ncol(x)), diag = TRUE), arr.ind = TRUE)
  x <- cbind(x, x[, pairs[, 1], drop = FALSE] * x[, pairs[, 2], drop = FALSE])
  colnames(x) <- paste0("x", seq_len(ncol(x)))
  x
}

# Cubist estimates `maxd` with a generator that set.seed() does not reach. This is the value that
# it estimates: the mean Manhattan distance between rows, each column divided by 5 sd.
exact_maxd <- function(x) {
  n <- nrow(x)
  gaps <- apply(x, 2, function(column) sum(sort(column) * (2 * seq_len(n) - n - 1)))
  spread <- apply(x, 2, sd)
  round(sum((gaps / (5 * spread))[spread > 0]) / choose(n, 2), 1)
}
