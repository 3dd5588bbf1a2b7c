% Made by tools/generate.py from the table of measures. Do not edit.
\name{cknna}
\alias{cknna}
\title{cknna: Kernels among shared neighbours}
\description{Centred kernel nearest-neighbour alignment: CKA on the neighbours that two matrices share.

Neighbours are as in \code{mutual_knn}. The kernel is the cosine or, with Euclidean neighbours or
dissimilarities, the product of the centred rows.

The published form is directed, and may pass 1. The other is symmetric.}
\usage{cknna(mats, k = 10, form = "published", distance = "cosine", ..., other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows. Their columns may differ. Any may be a \code{dist}.}
\item{k}{A whole number, default 10.
The number of neighbours, less than the number of rows.}
\item{form}{One of "published", "formula", default "published".
"published" keeps the shared neighbours and then takes the unbiased HSIC, as the authors'
program does. "formula" centres each row of the kernels and then keeps those neighbours.}
\item{distance}{One of "cosine", "euclidean", default "cosine".
As in \code{mutual_knn}.}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\references{Huh, Cheung, Wang and Isola (2024), The Platonic representation hypothesis. ICML.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{cknna(list(raw = attitude / 20, logged = log(attitude)))}
