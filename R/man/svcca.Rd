% Made by tools/generate.py from the table of measures. Do not edit.
\name{svcca}
\alias{svcca}
\title{svcca: Leading subspaces}
\description{Singular vector CCA: canonical correlations between the leading principal components.

Symmetric, from 0 to 1.}
\usage{svcca(mats, summary_type = NULL, variance = 0.99, ..., other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows, or an \code{\link{accumulator}}. Their columns may differ.}
\item{summary_type}{One of "yanai", "pillai", default "yanai".
The mean of the squared canonical correlations, or of the correlations.}
\item{variance}{A number, default 0.99.
Each centred matrix keeps the fewest components that hold this share of its variance.}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\references{Raghu, Gilmer, Yosinski and Sohl-Dickstein (2017), SVCCA. NeurIPS.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{svcca(list(raw = attitude / 20, logged = log(attitude)))}
