# An entry for the table of algorithms, made from any of caret's regression methods.
caret_algorithm <- function(method) {
  info <- caret::getModelInfo()[[method]]
  if (!"Regression" %in% info$type) return(NULL)
  scale_free <- any(c("Tree-Based Model", "Rule-Based Model") %in% info$tags)
  list(
    method = method, packages = info$library, inputs = if (scale_free) "all" else "scaled",
    grid = function(x, y) {
      grid <- info$grid(as.data.frame(x), y, len = 3, search = "grid")
      # gbm refuses leaves that a half-sample of the rows cannot fill.
      if (method == "gbm") grid$n.minobsinnode <- max(1, min(10, (nrow(x) - 3) %/% 4))
      unique(grid)
    },
    fit = function(x, y, grid) caret_fit(info, x, y, grid)
  )
}

# As train() does it: the method's `loop` says which fits also serve other rows of the grid.
caret_fit <- function(info, x, y, grid) {
  plan <- if (is.null(info$loop)) list(loop = grid) else info$loop(grid)
  rewind <- rewinder()
  fits <- lapply(seq_len(nrow(plan$loop)), function(i) {
    setting <- plan$loop[i, , drop = FALSE]
    others <- if (NROW(plan$submodels[[i]])) plan$submodels[[i]]
    rewind()
    model <- caret::createModel(x, y, NULL, info, setting, NA, classProbs = FALSE)$fit
    list(model = model, others = others, served = caret::expandParameters(setting, others))
  })
  key <- function(settings) do.call(paste, settings[names(grid)])
  columns <- match(key(grid), key(do.call(rbind, lapply(fits, `[[`, "served"))))
  function(new) {
    each <- lapply(fits, function(fit) {
      caret::predictionFunction(info, fit$model, new, param = fit$others)
    })
    matrix(unlist(each), nrow(new))[, columns, drop = FALSE]
  }
}
