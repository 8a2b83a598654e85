# AdaBoost.R2 with linear loss (Drucker 1997). `grow(x, y)` returns a tree as a function of x.
adaboost <- function(x, y, rounds, grow) {
  n <- length(y)
  weights <- rep(1 / n, n)
  trees <- list()
  votes <- numeric()
  for (round in seq_len(rounds)) {
    drawn <- findInterval(runif(n) * sum(weights), cumsum(weights)[-n]) + 1L
    tree <- grow(x[drawn, , drop = FALSE], y[drawn])
    miss <- abs(tree(x) - y)
    loss <- if (max(miss) > 0) miss / max(miss) else miss
    error <- sum(weights * loss)
    # A perfect tree leaves nothing to learn, and one no better than chance has no say.
    if (error == 0 || (error >= 0.5 && round == 1)) return(list(trees = list(tree), votes = 1))
    if (error >= 0.5) break
    beta <- error / (1 - error)
    trees[[round]] <- tree
    votes[round] <- -log(beta)
    weights <- weights * beta^(1 - loss)
    weights <- weights / sum(weights)
  }
  list(trees = trees, votes = votes)
}

# The weighted median of the first trees: a column for each number of `rounds`.
adaboost_predict <- function(model, x, rounds) {
  each <- do.call(rbind, lapply(head(model$trees, max(rounds)), function(tree) tree(x)))
  medians <- lapply(pmin(rounds, nrow(each)), function(used) {
    votes <- model$votes[seq_len(used)]
    apply(each[seq_len(used), , drop = FALSE], 2, function(values) {
      sorted <- order(values, method = "radix")
      values[sorted[which.max(cumsum(votes[sorted]) >= sum(votes) / 2)]]
    })
  })
  do.call(cbind, medians)
}
