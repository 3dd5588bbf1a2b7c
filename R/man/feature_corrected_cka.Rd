% Made by tools/generate.py from the table of measures. Do not edit.
\name{feature_corrected_cka}
\alias{feature_corrected_cka}
\title{feature_corrected_cka: Dot products, from a sample of the units}
\description{Debiased linear CKA, corrected for having only a sample of the units.

Each matrix's HSIC with itself leaves out the pairing of a column with itself. It assumes that
no two matrices share a unit: a copy scores over 1, though the diagonal is 1.

Symmetric, and unbounded. A matrix whose columns show little correlation with one another has
a warning, and with none it has NaN.}
\usage{feature_corrected_cka(mats, ..., other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows. Their columns may differ.}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\references{Chun, Canatar, Chung and Lee (2025), Estimating neural representation alignment from sparsely
sampled inputs and features. arXiv 2502.15104.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{feature_corrected_cka(list(raw = attitude / 20, logged = log(attitude)))}
