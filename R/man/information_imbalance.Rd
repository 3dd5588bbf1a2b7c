% Made by tools/generate.py from the table of measures. Do not edit.
\name{information_imbalance}
\alias{information_imbalance}
\title{information_imbalance: Ranks of the other's neighbours}
\description{2 / n times the mean rank, in one matrix, of each row's nearest neighbours in the other.

Among distances that are equal up to rounding, the lower row ranks first.

A directed distance: the score at [i, j] ranks the neighbours of matrix i in matrix j, so it is
low where i tells much about j. A copy scores (k + 1) / n, and unrelated matrices 1.}
\usage{information_imbalance(mats, k = 1, distance = "euclidean", ..., other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows. Their columns may differ. Any may be a \code{dist}.}
\item{k}{A whole number, default 1.
The number of neighbours, less than the number of rows.}
\item{distance}{One of "euclidean", "cosine", default "euclidean".
Between two rows.}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\references{Glielmo, Zeni, Cheng, Csanyi and Laio (2022), Ranking the information content of distance
measures. PNAS Nexus.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{information_imbalance(list(raw = attitude / 20, logged = log(attitude)))}
