% Made by tools/generate.py from the table of measures. Do not edit.
\name{rank_similarity}
\alias{rank_similarity}
\title{rank_similarity: Ranks of shared neighbours}
\description{The neighbours that two matrices share, weighted to those with near and equal ranks.

A shared neighbour with the ranks r and s adds 2 / ((1 + |r - s|) (r + s)). A row's sum is
divided by the most that so many could add, and the score is the mean over rows. Neighbours and
ties are as in \code{mutual_knn}.

Symmetric, from 0 to 1.}
\usage{rank_similarity(mats, k = 10, distance = "cosine", ..., other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows. Their columns may differ. Any may be a \code{dist}.}
\item{k}{A whole number, default 10.
The number of neighbours, less than the number of rows.}
\item{distance}{One of "cosine", "euclidean", default "cosine".
As in \code{mutual_knn}.}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{rank_similarity(list(raw = attitude / 20, logged = log(attitude)))}
