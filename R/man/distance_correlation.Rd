% Made by tools/generate.py from the table of measures. Do not edit.
\name{distance_correlation}
\alias{distance_correlation}
\title{distance_correlation: Distances between samples}
\description{The square root of the cosine between two double-centred matrices of Euclidean distances.

Symmetric, from 0 to 1. Unrelated matrices with many columns score near 1.}
\usage{distance_correlation(mats, ...)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows. Their columns may differ. Any may be a \code{dist}.}
\item{...}{Must be empty.}}
\value{An M x M matrix with the names of \code{mats}. A constant matrix has NaN in its row and column, with a warning.}
\references{Szekely, Rizzo and Bakirov (2007), Measuring and testing dependence by correlation of
distances. Annals of Statistics.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{distance_correlation(list(raw = attitude / 20, logged = log(attitude)))}
