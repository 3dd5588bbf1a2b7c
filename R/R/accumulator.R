#' Gather matrices batch by batch
#'
#' An accumulator keeps the means and centred cross-products of all the columns, in memory that
#' does not grow with the rows. [svcca()], [cca()], [pwcca()], [lin_reg()], [dot_product()],
#' [procrustes()], [matched_correlation()] and [linear_cka()] take it in place of `mats`, as does
#' [similarity()] where it needs no shuffles. They give the score of all rows together, however the
#' rows were cut into batches.
#'
#' It is plain data, so [saveRDS()] keeps it and `parallel::mclapply()` can return it. Like any R
#' value it never changes in place: assign the result of `update()`. It holds no rows.
#'
#' @param object,x,y Accumulators.
#' @param batch A list with the next rows of every matrix: the same samples in each, and the columns
#'   of earlier batches. A named list is matched by name.
#' @param ... Must be empty.
#' @return An accumulator. `x$n_rows` is its number of rows so far, and `x$widths` has the number of
#'   columns of each matrix.
#' @examples
#' seen <- accumulator()
#' for (rows in split(iris, iris$Species)) {
#'   seen <- update(seen, list(sepal = rows[1:2], petal = rows[3:4]))
#' }
#' seen
#' svcca(seen)
#' merge(seen, seen)
#' @export
accumulator <- function() {
  new_accumulator(NULL, NULL)
}

#' @rdname accumulator
#' @importFrom stats update
#' @export
update.repcheck_accumulator <- function(object, batch, ...) {
  if (...length()) {
    abort("Pass the matrices of a batch as one list, such as list(x, y).", type_error)
  }
  if (is_accumulator(batch)) {
    abort("batch is an accumulator. Join accumulators with merge().", type_error)
  }
  state <- call_python("streaming.update", state = object$state, batch = send_matrices(batch))
  new_accumulator(state, if (object$n_rows > 0) object$names else names(batch))
}

#' @rdname accumulator
#' @export
merge.repcheck_accumulator <- function(x, y, ...) {
  if (!is_accumulator(y) || ...length()) {
    abort(
      "merge() joins two accumulators. Use Reduce(merge, ...) for more, and update() for matrices.",
      type_error
    )
  }
  state <- call_python("streaming.merge", state = x$state, other = y$state)
  new_accumulator(state, if (x$n_rows > 0) x$names else y$names)
}

#' @rdname accumulator
#' @export
print.repcheck_accumulator <- function(x, ...) {
  rows <- format(x$n_rows, big.mark = ",", scientific = FALSE)
  cat("Accumulator of ", rows, if (x$n_rows == 1) " row" else " rows", "\n", sep = "")
  if (x$n_rows > 0) {
    cat("Columns of each matrix:\n")
    print(x$widths)
  }
  invisible(x)
}

#' @export
as.data.frame.repcheck_accumulator <- function(x, ...) {
  data.frame(
    matrix = as.character(names(x$widths)), n_rows = rep(x$n_rows, length(x$widths)),
    n_columns = unname(x$widths)
  )
}

#' @export
summary.repcheck_accumulator <- function(object, ...) as.data.frame(object)

#' @export
tidy.repcheck_accumulator <- function(x, ...) tidy_table(as.data.frame(x))

#' @export
glance.repcheck_accumulator <- function(x, ...) {
  glance_row(n_matrices = length(x$widths), n_columns = sum(x$widths), nobs = x$n_rows)
}

#' @export
plot.repcheck_accumulator <- function(x, ...) plot(similarity(x, ...))

#' @export
autoplot.repcheck_accumulator <- function(object, ...) plot(object, ...)

new_accumulator <- function(state, names) {
  widths <- vapply(state$matrices, `[[`, integer(1), "width")
  names(widths) <- vapply(state$matrices, `[[`, character(1), "label")
  structure(
    list(n_rows = sum(0, state$summed$n_rows), widths = widths, names = names, state = state),
    class = "repcheck_accumulator"
  )
}

is_accumulator <- function(x) inherits(x, "repcheck_accumulator")
