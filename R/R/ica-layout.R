# Rows, channels and epochs: to Python, and back into the shape and labels that they came with.

send_rows <- function(x) {
  if (!is.list(x) || is.data.frame(x)) {
    return(send_matrix(x))
  }
  if (is.null(names(x)) || any(lengths(x) != 1)) {
    abort("A list is one sample, with a name for each number. Pass more as a data frame.")
  }
  send_matrix(list2DF(x))
}

# The dimension of `x` that has the channels. A data frame's are always its columns.
channel_dimension <- function(x, channel_axis) {
  is_moved <- is.array(x) && is.numeric(channel_axis) &&
    isTRUE(channel_axis %in% c(1, if (length(dim(x)) == 3) 2:3))
  if (is_moved && length(dim(x)) > 1) channel_axis else 2
}

send_channels <- function(x, channel_axis, send = send_matrix) {
  axis <- channel_dimension(x, channel_axis)
  if (!holds_numbers(x) || (axis == 2 && length(dim(x)) < 3)) {
    return(send(x))
  }
  sent_table(as_doubles(x), dimnames(x)[[axis]])
}

# With the labels of `x`, and `channels` for its channels.
labelled_like <- function(values, x, channel_axis, channels) {
  rows <- if (!is.null(dim(x))) row_names_of(x) # the names of one sample are of its columns
  labels <- if (is.array(x) && length(dim(x)) > 1) dimnames(x) else list(rows, NULL)
  if (is.null(labels)) labels <- vector("list", length(dim(values)))
  labels[channel_dimension(x, channel_axis)] <- list(channels)
  if (!all(vapply(labels, is.null, logical(1)))) dimnames(values) <- labels
  is_series <- stats::is.ts(x) && channel_dimension(x, channel_axis) == 2
  if (is_series) stats::ts(values, stats::tsp(x)[1], frequency = stats::frequency(x)) else values
}

# The `channel_axis` of what is computed from these rows.
axis_of <- function(rows, channel_axis) if (!is.list(rows)) channel_axis

# Epochs, or channels in rows, as a matrix with a row for each time.
rows_in_time <- function(values, channel_axis) {
  if (!is.array(values) || is.null(channel_axis)) {
    return(values)
  }
  sent <- send_channels(values, channel_axis)
  rows <- call_python("ica.as_rows_in_time", sources = sent, channel_axis = channel_axis)
  `colnames<-`(rows, unlist(sent$columns))
}
