% Made by tools/generate.py from the table of measures. Do not edit.
\name{linear_cka}
\alias{linear_cka}
\title{linear_cka: Dot products between samples}
\description{Centred kernel alignment with the linear kernel.

For centred X and Y the biased form is |X'Y|^2 / (|X'X| |Y'Y|), which nears 1 for unrelated
matrices with many columns. The debiased form is 0 on average for those, at any width. It
works from the columns' or the rows' cross-products, whichever are cheaper.

Symmetric and at most 1. Debiased scores can be negative.}
\usage{linear_cka(mats, debiased = TRUE, ..., other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows, or an \code{\link{accumulator}}. Their columns may differ. Any may be a \code{dist}.}
\item{debiased}{TRUE or FALSE, default TRUE.
Use the "song" estimator of \code{hsic}, which needs 4 rows, in place of "gretton".}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\references{Kornblith, Norouzi, Lee and Hinton (2019), Similarity of neural network representations
revisited. ICML.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{linear_cka(list(raw = attitude / 20, logged = log(attitude)))}
