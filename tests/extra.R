# Loaded after the package's scripts by the tests that ask for it.

# A straight line, which is perfect on a linear target, unless `fault(y, grid)` intervenes.
line_with <- function(fault, settings = 1) {
  list(
    method = "lm", packages = "stats", inputs = "all",
    grid = function(x, y) data.frame(setting = settings),
    fit = function(x, y, grid) {
      fault(y, grid)
      model <- lm(y ~ ., data.frame(x, y))
      function(new) by_point(grid, function(point) predict(model, data.frame(new)))
    }
  )
}

# 53 training rows make three folds of 6 and seven of 5.
algorithms$flaky <- line_with(function(y, grid) if (length(y) == 47) stop("no luck"))
algorithms$broken <- line_with(function(y, grid) stop("never works"))
algorithms$fatal <- line_with(function(y, grid) quit(save = "no", status = 3))
algorithms$partly <- line_with(function(y, grid) if (2 %in% grid$setting) stop("not 2"), 1:2)
algorithms$late <- local({
  fits <- 0
  line_with(function(y, grid) if ((fits <<- fits + 1) > 10) stop("worn out"))
})

find_correlation <- function(x, cutoff) caret::findCorrelation(cor(x), cutoff, exact = FALSE)

# The paper's equations 1 and 2, as they are printed.
paper_descriptors <- function(fractions, values) {
  t(apply(fractions, 1, function(shares) {
    means <- colSums(shares * values)
    c(means, colSums(shares * sweep(values, 2, means)^2))
  }))
}

maxd_three_ways <- function(x, y) {
  own <- replicate(20, Cubist::cubist(named(x), y)$maxd)
  c(exact_maxd(x), mean(dist(scale(x, scale = 5 * apply(x, 2, sd)), "manhattan")), median(own))
}

# caret's final model, to compare with ours.
caret_predictions <- function(method, x, y, grid, seed, new, scaled) {
  control <- caret::trainControl("none", seeds = list(seed))
  scaling <- if (scaled) c("zv", "center", "scale")
  grid <- jsonlite::fromJSON(grid)
  model <- caret::train(named(x), y, method, scaling, tuneGrid = grid, trControl = control)
  as.double(predict(model, named(new)))
}
