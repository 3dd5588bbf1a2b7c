% Made by tools/generate.py from the table of measures. Do not edit.
\name{cka}
\alias{cka}
\title{cka: Kernels between samples}
\description{Centred kernel alignment: HSIC(X, Y) / sqrt(HSIC(X, X) HSIC(Y, Y)).

All three terms use the same kernel and estimator, so a copy scores 1.

Symmetric and at most 1. With "song" or "lange", scores can be negative.}
\usage{cka(mats, kernel_type = NULL, estimator = NULL, ..., other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows. Their columns may differ. Any may be a \code{dist}.}
\item{kernel_type}{One of "rbf", "linear", "rbf_mean", "rbf_dualmed", default "rbf".
As in \code{hsic}.}
\item{estimator}{One of "gretton", "song", "lange", default "gretton".
As in \code{hsic}.}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\references{Kornblith, Norouzi, Lee and Hinton (2019), Similarity of neural network representations
revisited. ICML.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{cka(list(raw = attitude / 20, logged = log(attitude)))}
