#' Keep the rows that all tables have
#'
#' Keeps the rows that every matrix has and that are complete, in the order of the first. A row is
#' complete if no matrix has a missing or infinite value in it. A warning says how many rows went,
#' and why. A key that stands in two rows of one table is an error.
#'
#' @param mats A list of data frames, matrices or vectors. They may hold text, such as `groups`.
#'   A `dist` goes by its labels, and loses rows and columns together.
#' @param by The name of the column that identifies a row. It is dropped, and gives the row names
#'   of all but a tibble. Without it, rows are matched by their names or, where there are none, by
#'   position.
#' @return A list of the same kinds of matrices, with the same rows. A bare square of
#'   dissimilarities becomes a `dist`.
#' @examples
#' x <- data.frame(id = 7:9, height = c(1.6, 1.7, 1.8))
#' y <- data.frame(id = c(9, 7, 8), weight = c(80, 60, 70))
#' match_rows(list(x, y), by = "id")
#' @export
match_rows <- function(mats, by = NULL) {
  is_table <- function(x) is.atomic(x) || is.list(x) || is_plain_table(x)
  if (!is.list(mats) || is.data.frame(mats) || !all(vapply(mats, is_table, NA))) {
    abort("mats must be a list of matrices, such as list(x, y).", type_error)
  }
  if (!is.null(by) && !rlang::is_string(by)) abort("by must be the name of one column.", type_error)
  keys <- lapply(mats, function(x) {
    if (inherits(x, "dist")) {
      attr(x, "Labels")
    } else if (is.null(by)) {
      if (is.data.frame(x)) attr(x, "row.names") else if (is.null(dim(x))) names(x) else rownames(x)
    } else if (sum(colnames(x) %in% by) == 1) {
      if (is.data.frame(x)) x[[by]] else x[, by]
    }
  })
  tables <- lapply(mats, function(x) {
    if (is.null(by) || !by %in% colnames(x)) x else x[, colnames(x) != by, drop = FALSE]
  })
  for (place in which(vapply(tables, may_be_square, NA))) {
    key <- if (nzchar(rlang::names2(mats)[place])) names(mats)[place] else place
    found <- call_python("inputs.bare_pairs", x = send_matrix(tables[[place]]), key = key)
    if (is.null(found)) next
    if (is.null(by) && length(found$labels)) keys[[place]] <- unlist(found$labels)
    tables[[place]] <- new_dist(found)
  }
  kept <- call_python(
    "inputs.kept_rows",
    tables = unname(Map(send_keys, tables, keys, is.null(by))),
    names = send_vector(rlang::names2(mats)), by = by
  )
  # Keys that are equal may be spelled differently, so all take the first table's.
  labels <- keys[[1]][as.vector(kept[[1]])]
  if (!is.integer(labels) || is.object(labels)) labels <- key_text(labels)
  Map(function(x, rows) {
    rows <- as.vector(rows)
    if (inherits(x, "dist")) {
      own <- if (is.null(by)) attr(x, "Labels")[rows] else key_text(labels)
      return(take_pairs(x, rows, own))
    }
    x <- take_rows(x, rows)
    if (!is.null(by) && !inherits(x, "tbl_df")) rownames(x) <- labels
    x
  }, tables, kept)
}

take_pairs <- function(x, rows, labels) {
  kept <- stats::as.dist(as.matrix(x)[rows, rows, drop = FALSE])
  structure(kept, Labels = labels, method = attr(x, "method"), call = NULL)
}

# With or without a first column of labels.
may_be_square <- function(x) is_plain_table(x) && (ncol(x) - nrow(x)) %in% 0:1

are_whole <- function(keys) {
  is.numeric(keys) && !is.object(keys) && all(keys == trunc(keys), na.rm = TRUE)
}

key_text <- function(keys) {
  if (inherits(keys, "POSIXt")) {
    return(sub("T00:00:00.000000", "", format(as.POSIXct(keys), "%FT%H:%M:%OS6", tz = "UTC")))
  }
  if (is.double(keys) && are_whole(keys)) sprintf("%.0f", keys) else as.character(keys)
}

send_keys <- function(x, keys, are_labels) {
  has_hole <- function(values) {
    if (is.double(values) && !is.object(values) && is.finite(sum(values))) {
      return(logical(NROW(values)))
    }
    holes <- if (is.list(values)) is.na(values) else is.na(values) | is.infinite(values)
    if (is.null(dim(holes))) holes else Matrix::rowSums(holes) > 0
  }
  holes <- if (inherits(x, "dist")) {
    logical(attr(x, "Size"))
  } else if (is.data.frame(x)) {
    Reduce(`|`, lapply(x, has_hole), logical(nrow(x)))
  } else {
    has_hole(x)
  }
  sent <- if (are_whole(keys) && isTRUE(all(abs(keys) < 2^53))) {
    array(keys)
  } else if (!is.null(keys)) {
    replace(send_vector(key_text(keys)), is.na(keys), list(NULL))
  }
  counted <- are_labels && identical(keys, seq_along(holes))
  list(complete = array(!holes), keys = sent, counted = counted)
}
