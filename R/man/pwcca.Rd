% Made by tools/generate.py from the table of measures. Do not edit.
\name{pwcca}
\alias{pwcca}
\title{pwcca: Subspaces, weighted by use}
\description{Projection-weighted CCA: sum(w * rho) / sum(w), averaged over both matrices' weights.

A canonical variate's weight w is the sum of its absolute products with the centred columns.
Tied correlations get their mean weight over every choice of variates.

From 0 to 1. Symmetric, unless one-sided.}
\usage{pwcca(mats, one_sided = FALSE, ..., other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows, or an \code{\link{accumulator}}. Their columns may differ.}
\item{one_sided}{TRUE or FALSE, default FALSE.
Use only the weights of matrix i for the score at [i, j].}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\references{Morcos, Raghu and Bengio (2018), Insights on representational similarity in neural networks
with canonical correlation. NeurIPS.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{pwcca(list(raw = attitude / 20, logged = log(attitude)))}
