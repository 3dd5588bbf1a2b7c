% Made by tools/generate.py from the table of measures. Do not edit.
\name{rsa}
\alias{rsa}
\title{rsa: Ranks of dissimilarities}
\description{The correlation between two matrices' distances, over all pairs of different rows.

With permutations in \code{similarity}, it is Mantel's test.

Symmetric, from -1 to 1. A matrix with a constant row ("correlation") or a zero row
("cosine") has NaN, with a warning that names the row. So has one of under three columns
("correlation").}
\usage{rsa(mats, distance = "correlation", method = "spearman", partial = NULL, ...,
    other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows. Their columns may differ. Any may be a \code{dist}.}
\item{distance}{One of "correlation", "cosine", "euclidean", default "correlation".
Between two rows of features: 1 - their correlation, 1 - their cosine, or the length of
their difference. Dissimilarities are taken as they are.}
\item{method}{Text, default "spearman".
"spearman" and "pearson" are those correlations, and "cosine" leaves the means in.
"kendall" is tau-a, and "rho_a" the mean Spearman correlation when ties break at random:
neither rewards a matrix for its ties, and so a copy with ties scores under 1.
"whitened_cosine" and "whitened_correlation" allow for the noise that pairs with a row in
common share. The three methods of ranks tie distances that are equal up to rounding, and
hold all pairs in memory.}
\item{partial}{matrix, or a list of them, optional.
Confounds, as features or dissimilarities. A single feature has its absolute differences.
The score is then the partial correlation, by "spearman" or "pearson".}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\references{Kriegeskorte, Mur and Bandettini (2008), Representational similarity analysis. Frontiers in
Systems Neuroscience.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{rsa(list(raw = attitude / 20, logged = log(attitude)))}
