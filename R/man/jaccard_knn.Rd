% Made by tools/generate.py from the table of measures. Do not edit.
\name{jaccard_knn}
\alias{jaccard_knn}
\title{jaccard_knn: Overlap of nearest neighbours}
\description{The size of the intersection of a row's two sets of neighbours over that of their union.

It is averaged over rows, with neighbours as in \code{mutual_knn}.

Symmetric, from 0 to 1. By cosines, a matrix with a zero row has NaN, with a warning.}
\usage{jaccard_knn(mats, k = 10, distance = "cosine", ..., other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows. Their columns may differ. Any may be a \code{dist}.}
\item{k}{A whole number, default 10.
The number of neighbours, less than the number of rows.}
\item{distance}{One of "cosine", "euclidean", default "cosine".
As in \code{mutual_knn}.}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\references{Klabunde, Schumacher, Strohmaier and Lemmerich (2023), Similarity of neural network models: a
survey of functional and representational measures. arXiv 2305.06329.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{jaccard_knn(list(raw = attitude / 20, logged = log(attitude)))}
