# What Python calls. Matrices and plain vectors come in and go out; rows count from 1.

as_json <- function(value) {
  as.character(jsonlite::toJSON(value, auto_unbox = TRUE, digits = NA, null = "null"))
}

package_versions <- function(packages) {
  version <- function(package) {
    if (nzchar(system.file(package = package))) utils::packageDescription(package)$Version
  }
  sapply(packages, version, simplify = FALSE)
}

runtime_facts <- function() {
  packages <- unique(c("caret", unlist(lapply(algorithms, `[[`, "packages"))))
  as_json(list(
    labels = names(algorithms),
    rscript = file.path(R.home("bin"), "Rscript"),
    versions = c(list(R = as.character(getRversion())), package_versions(packages))
  ))
}

describe_algorithm <- function(label) {
  algorithm <- find_algorithm(label)
  if (is.null(algorithm)) return("null")
  as_json(list(
    method = algorithm$method, inputs = algorithm$inputs,
    scale_target = c(algorithm$scale_target, "none")[1], options = algorithm$options,
    versions = package_versions(algorithm$packages)
  ))
}

tuning_grid <- function(label, x, y) {
  algorithm <- find_algorithm(label)
  set.seed(1)
  grid <- algorithm$grid(input_map(algorithm$inputs, x)(x), y)
  rownames(grid) <- NULL
  as_json(grid)
}

# For each resample, predictions of its held-out rows at each grid point, and any error's message.
held_out <- function(label, x, y, grid, held, seeds) {
  algorithm <- find_algorithm(label)
  attempt <- function(grid, out, seed) {
    tryCatch(
      list(values = train_model(algorithm, x, y, -out, grid, seed)(x[out, , drop = FALSE])),
      error = function(e) {
        if (nrow(grid) == 1) {
          return(list(values = matrix(NaN, length(out)), error = conditionMessage(e)))
        }
        # One bad setting must not take the others with it.
        each <- lapply(seq_len(nrow(grid)), function(i) attempt(grid[i, , drop = FALSE], out, seed))
        list(values = do.call(cbind, lapply(each, `[[`, "values")), error = conditionMessage(e))
      }
    )
  }
  unname(Map(attempt, list(jsonlite::parse_json(grid, simplifyVector = TRUE)), held, seeds))
}

# A worker keeps its last few models, so that predicting in pieces fits once.
fit_and_predict <- local({
  recent <- list()
  function(key, label, x, y, grid, seed, new, ...) {
    if (is.null(recent[[key]])) {
      grid <- jsonlite::parse_json(grid, simplifyVector = TRUE)
      model <- train_model(find_algorithm(label), x, y, seq_along(y), grid, seed, ...)
      recent <<- c(tail(recent, 2), stats::setNames(list(model), key))
    }
    # In pieces, because a kernel's memory is new rows times training rows.
    pieces <- split(seq_len(nrow(new)), (seq_len(nrow(new)) - 1) %/% 4096)
    values <- lapply(pieces, function(rows) recent[[key]](new[rows, , drop = FALSE]))
    list(values = as.double(unlist(values)), weights = attr(recent[[key]], "weights"))
  }
})

# A random forest as flat arrays, with R's own predictions for `new`.
grow_forest <- function(x, y, mtry, nodesize, ntree, seed, new) {
  set.seed(seed)
  model <- randomForest::randomForest(
    named(x), y, mtry = mtry, nodesize = nodesize, ntree = ntree, keep.inbag = TRUE
  )
  forest <- model$forest
  used <- row(forest$nodepred) <= rep(forest$ndbigtree, each = nrow(forest$nodepred))
  list(
    sizes = forest$ndbigtree, feature = forest$bestvar[used], threshold = forest$xbestsplit[used],
    left = forest$leftDaughter[used], value = forest$nodepred[used], in_bag = unname(model$inbag),
    importance = as.double(model$importance),
    predictions = if (nrow(new)) as.double(predict(model, named(new))) else double()
  )
}
