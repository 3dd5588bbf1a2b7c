% Made by tools/generate.py from the table of measures. Do not edit.
\name{distance_correlation}
\alias{distance_correlation}
\title{distance_correlation: Distances between samples}
\description{The square root of the cosine between two double-centred matrices of Euclidean distances.

Symmetric, from 0 to 1. Unrelated matrices with many columns score near 1.}
\usage{distance_correlation(mats, ..., other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows. Their columns may differ. Any may be a \code{dist}.}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\references{Szekely, Rizzo and Bakirov (2007), Measuring and testing dependence by correlation of
distances. Annals of Statistics.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{distance_correlation(list(raw = attitude / 20, logged = log(attitude)))}
