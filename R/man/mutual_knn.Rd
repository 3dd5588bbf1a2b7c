% Made by tools/generate.py from the table of measures. Do not edit.
\name{mutual_knn}
\alias{mutual_knn}
\title{mutual_knn: Shared nearest neighbours}
\description{The share of a row's k nearest neighbours that two matrices agree on, averaged over rows.

Neighbours are the nearest other rows. Among distances that are equal up to rounding, the lower
row wins. Unrelated matrices without ties score k / (n - 1) on average.

Symmetric, from 0 to 1. By cosines, a matrix with a zero row has NaN, with a warning.}
\usage{mutual_knn(mats, k = 10, distance = "cosine", ..., other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows. Their columns may differ. Any may be a \code{dist}.}
\item{k}{A whole number, default 10.
The number of neighbours, less than the number of rows.}
\item{distance}{One of "cosine", "euclidean", default "cosine".
Use "euclidean" where the origin means nothing, as in a map from UMAP or t-SNE.}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\references{Huh, Cheung, Wang and Isola (2024), The Platonic representation hypothesis. ICML.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{mutual_knn(list(raw = attitude / 20, logged = log(attitude)))}
