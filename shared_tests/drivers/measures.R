listed_measures <- function(names) {
  table <- list_measures()
  table <- table[match(names, table$measure), ]
  list(rotation = +table$rotation, invertible_map = +table$invertible_map, alike = table$alike)
}
