# From an entry of the table of algorithms to a fitted model.

find_algorithm <- local({
  from_caret <- new.env()
  function(label) {
    if (label %in% names(algorithms)) return(algorithms[[label]])
    if (is.null(from_caret[[label]])) from_caret[[label]] <- caret_algorithm(label)
    from_caret[[label]]
  }
})

# Users' column names never reach R.
named <- function(x) {
  colnames(x) <- paste0("x", seq_len(ncol(x)))
  x
}

# preProcess(c("zv", "center", "scale")), step for step: nnet amplifies the last bit.
input_map <- function(inputs, x) {
  if (inputs == "all") return(named)
  expand <- if (inputs == "quadratic") quadratic else named
  x <- expand(x)
  varying <- apply(x, 2, function(column) any(column != column[1]))
  if (!any(varying)) stop("no descriptor varies")
  centre <- apply(x, 2, mean)
  spread <- apply(t(t(x) - centre), 2, sd)
  function(new) t((t(expand(new)) - centre) / spread)[, varying, drop = FALSE]
}

# A function of new rows, with a column of predictions for each row of `grid`.
train_model <- function(algorithm, x, y, rows, grid, seed, ...) {
  scale <- target_scale(c(algorithm$scale_target, "none")[1], y)
  x <- x[rows, , drop = FALSE]
  map <- input_map(algorithm$inputs, x)
  set.seed(seed)
  predictor <- algorithm$fit(map(x), (y[rows] - scale$centre) / scale$unit, grid, ...)
  structure(
    function(new) matrix(predictor(map(new)), nrow(new)) * scale$unit + scale$centre,
    weights = attr(predictor, "weights")
  )
}
