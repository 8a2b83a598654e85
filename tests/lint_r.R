files <- list.files(c("r_scripts", "tests", "benchmarks"), "[.]R$", full.names = TRUE,
                    recursive = TRUE)
lints <- unlist(lapply(files, lintr::lint), recursive = FALSE)
invisible(lapply(lints, print))
cat(length(files), "R files,", length(lints), "lints\n")
quit(status = as.integer(length(lints) > 0 || length(files) == 0))
