% Made by tools/generate.py from the table of measures. Do not edit.
\name{second_order_cosine}
\alias{second_order_cosine}
\title{second_order_cosine: Distances to nearest neighbours}
\description{The cosine between a row's distances, in two matrices, to the union of its neighbours.

It is averaged over rows, with distances and neighbours as in \code{mutual_knn}.

Symmetric, from 0 to 1, or from -1 with similarities. A matrix with a zero row has no cosines,
and so NaN. So has a pair in which some row's values are all 0. A warning names the row.}
\usage{second_order_cosine(mats, k = 10, distance = "cosine", similarities = FALSE, ...,
                    other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows. Their columns may differ. Any may be a \code{dist}.}
\item{k}{A whole number, default 10.
The number of neighbours, less than the number of rows.}
\item{distance}{One of "cosine", "euclidean", default "cosine".
As in \code{mutual_knn}.}
\item{similarities}{TRUE or FALSE, default FALSE.
Compare the cosines themselves, as Hamilton et al. do. The default compares distances, as
the ReSi benchmark's program does, and scores even unrelated matrices high.}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\references{Hamilton, Leskovec and Jurafsky (2016), Cultural shift or linguistic drift? Comparing two
computational measures of semantic change. EMNLP.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{second_order_cosine(list(raw = attitude / 20, logged = log(attitude)))}
