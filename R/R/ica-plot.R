#' Plot sources and their loadings
#'
#' One row for each component: its source along the rows, and its loading on each column. A
#' component that did not converge or is not identifiable is marked.
#'
#' @param x A result of [ica()] or [load_model()].
#' @param newdata The rows whose sources to draw. The default is the training rows or, for a model
#'   from a file, only the loadings.
#' @param components Those to draw: names, positions, or one flag for each component. The default
#'   is the first twelve.
#' @param kind `"components"`, or `"scree"` for the eigenvalues.
#' @param channel_axis As in [ica()], for `newdata` of another shape than the training data's.
#' @param ... Must be empty.
#' @return A ggplot.
#' @examples
#' time <- seq(0, 40, length.out = 1000)
#' x <- cbind(sin(2 * time), time %% 1.3) %*% rbind(c(a = 1, b = 2, c = 1), c(3, -1, 1))
#' plot(ica(x))
#' @export
plot.repcheck_ica <- function(x, newdata, components = NULL, ..., kind = "components",
                              channel_axis = x$options$channel_axis) {
  refuse_other_arguments("x, newdata, components, kind and channel_axis", ...)
  if (!missing(newdata) && rlang::is_string(newdata)) {
    return(plot(x, components = components, kind = newdata))
  }
  if (choose_option("kind", kind, c("components", "scree")) == "scree") {
    return(scree_plot(x))
  }
  shown <- call_python("ica.shown", model = send_ica(x), components = send_components(components))
  project <- function(rows) stats::predict(x, rows, channel_axis = channel_axis)
  sources <- if (missing(newdata)) x$sources else project(newdata)
  rows <- if (missing(newdata)) x[["data"]] else newdata
  sources <- rows_in_time(sources, axis_of(rows, channel_axis))
  loadings <- component_series(x$mixing[, shown, drop = FALSE], "Loadings", seq_along)
  # Both panels share one scale, on which negative positions stand for the columns.
  loadings$position <- loadings$position - nrow(x$mixing) - 1
  bars <- ggplot2::aes(
    xmin = .data$position - 0.4, xmax = .data$position + 0.4, ymin = .data$zero, ymax = .data$value
  )
  figure <- ggplot2::ggplot() + ggplot2::geom_rect(bars, loadings, fill = "#b45f2a")
  if (!is.null(sources)) {
    traces <- component_series(sources[, shown, drop = FALSE], "Source", visible_rows)
    lines <- ggplot2::aes(.data$position, .data$value, group = .data$zero)
    figure <- figure + ggplot2::geom_line(lines, traces, colour = "#27608f", linewidth = 0.3)
  }
  total <- nrow(x$components)
  figure +
    ggplot2::facet_grid(cols = ggplot2::vars(.data$panel), scales = "free_x") +
    rows_and_columns_axis(ica_columns(x), sources) +
    label_axis("y", component_labels(x)[shown], places = -seq_along(shown), expand = c(0, 0.1)) +
    ggplot2::labs(
      x = NULL, y = NULL, caption = paste0(
        "Each is relative to its largest value",
        if (length(shown) < total) sprintf(". %d of %d components", length(shown), total)
      )
    ) +
    ggplot2::theme_minimal()
}

scree_plot <- function(model) {
  values <- model[["eigenvalues"]]
  if (is.null(values)) values <- model$whitening_eigenvalues
  axes <- data.frame(axis = seq_along(values), value = values)[values > 0, ]
  count <- nrow(model$components)
  is_cut <- count < nrow(axes) && !identical(model$options$n_components, "auto")
  zeros <- sum(values <= 0)
  ggplot2::ggplot(axes, ggplot2::aes(.data$axis, .data$value)) +
    ggplot2::geom_point(colour = "#27608f") +
    (if (nrow(axes) > 1) ggplot2::geom_line(colour = "#27608f")) +
    (if (is_cut) ggplot2::geom_vline(xintercept = count + 0.5, linetype = "dashed")) +
    ggplot2::scale_y_log10() +
    whole_number_axis() +
    ggplot2::labs(
      x = paste0("Principal axis", if (zeros) sprintf(" (%d more of variance 0)", zeros)),
      y = "Eigenvalue", subtitle = if (is_cut) paste(count, "kept")
    ) +
    ggplot2::theme_minimal()
}

component_labels <- function(model) {
  paste0(
    rownames(model$components),
    ifelse(model$convergence == "tolerance", "", "\nnot converged"),
    ifelse(model$identifiable, "", "\nnot identifiable")
  )
}

# The columns of `values` one below another, each around its `zero`.
component_series <- function(values, panel, choose_rows) {
  series <- lapply(seq_len(ncol(values)), function(index) {
    column <- unname(values[, index])
    rows <- choose_rows(column)
    peak <- max(abs(column))
    data.frame(
      panel = factor(panel, c("Source", "Loadings")), position = rows, zero = -index,
      value = 0.45 * column[rows] / (if (peak > 0) peak else 1) - index
    )
  })
  do.call(rbind, series)
}

# The extremes of each short stretch draw the same line as all rows do, in far less time.
visible_rows <- function(values, stretches = 2000) {
  rows <- seq_along(values)
  stretch <- ceiling(rows / length(rows) * stretches)
  by_value <- order(stretch, values)
  sort(by_value[!duplicated(stretch) | !duplicated(stretch, fromLast = TRUE)])
}

# The rows of a time series are labelled with their times.
rows_and_columns_axis <- function(columns, sources) {
  count <- length(columns)
  shown <- axis_labels(columns)
  clock <- if (stats::is.ts(sources)) stats::tsp(sources) else c(1, NA, 1)
  time_of <- function(rows) clock[1] + (rows - 1) / clock[3]
  ggplot2::scale_x_continuous(
    breaks = function(limits) {
      if (mean(limits) < 0) {
        return(shown$kept - count - 1)
      }
      rows <- 1 + (pretty(time_of(limits)) - clock[1]) * clock[3]
      rows[rows >= 0 & (stats::is.ts(sources) | rows %% 1 == 0)]
    },
    labels = function(breaks) {
      labels <- format(round(time_of(breaks), 9), scientific = FALSE, trim = TRUE, digits = 15)
      is_column <- which(breaks < 0)
      replace(labels, is_column, shown$text[match(breaks[is_column] + count + 1, shown$kept)])
    },
    minor_breaks = NULL, guide = fitting_axis(if (count > 16) 90 else 45)
  )
}
