# Write the vignettes from the manual's pages, from the package's folder. Git holds them only once.

pages <- readLines("tools/vignettes.txt")

rewritten <- function(text, pattern, by) gsub(paste0("(?ms)", pattern), by, text, perl = TRUE)

# R prints and draws for itself.
r_parts <- function(text) {
  text |>
    rewritten("^(<!-- printed by: \\w+ -->\n+```text|```python)\n.*?^```\n", "") |>
    rewritten("^<!-- python only -->\n+.*?(\n\n|\\z)", "") |>
    rewritten("^(<!--.*?-->|!\\[[^\\]]*\\]\\([^)]*\\))\n", "") |>
    rewritten("^```r$", "\n```{r}") |>
    rewritten("\n{3,}", "\n\n")
}

# The manual's other pages are not in the package, so they are named and not linked.
with_local_links <- function(text) {
  to_vignette <- sprintf("\\]\\((%s)[.]md", paste(pages, collapse = "|"))
  to_page <- "\\[([^\\]]*)\\]\\(([\\w/-]+[.](?:md|rst))(?:#[^)]*)?\\)"
  text |>
    rewritten(to_vignette, "](\\1.html") |>
    rewritten(to_page, "\\1 (`docs/\\2`)")
}

as_vignette <- function(lines) {
  title <- sub("^# ", "", lines[1])
  c(
    "---",
    sprintf('title: "%s"', title),
    "output:",
    "  rmarkdown::html_vignette: {mathjax: null}",
    "vignette: >",
    sprintf("  %%\\VignetteIndexEntry{%s}", title),
    "  %\\VignetteEngine{knitr::rmarkdown}",
    "  %\\VignetteEncoding{UTF-8}",
    "---",
    "",
    "```{r, include = FALSE}",
    'knitr::opts_chunk$set(collapse = TRUE, comment = "#>", fig.width = 7, fig.height = 4.5)',
    "```",
    paste0(lines[-1], "\n", collapse = "") |> r_parts() |> with_local_links(),
    "The pages under `docs/` are in repcheck's source, where `make docs` builds the whole manual."
  )
}

if (dir.exists("../docs")) {
  unlink("vignettes", recursive = TRUE)
  dir.create("vignettes")
  for (page in pages) {
    lines <- readLines(sprintf("../docs/%s.md", page), encoding = "UTF-8")
    writeLines(as_vignette(lines), sprintf("vignettes/%s.Rmd", page), useBytes = TRUE)
  }
}
