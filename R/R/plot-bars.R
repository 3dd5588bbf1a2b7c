# The first of some ranked `things`, from the top down.
ranked_bars <- function(labels, values, things, most = 30) {
  shown <- utils::head(data.frame(label = labels, value = values, place = -seq_along(values)), most)
  ggplot2::ggplot(shown, ggplot2::aes(.data$value, .data$place)) +
    ggplot2::geom_col(orientation = "y", width = 0.8, fill = okabe_ito[1], na.rm = TRUE) +
    label_axis("y", shown$label, name = NULL, expand = c(0, 0.2), places = shown$place) +
    ggplot2::labs(
      title = if (length(values) > most) paste("The first", most, "of", length(values), things)
    )
}
