% Made by tools/generate.py from the table of measures. Do not edit.
\name{procrustes}
\alias{procrustes}
\title{procrustes: Shapes, after the best rotation}
\description{The cosine between two centred matrices after the best rotation: |X'Y|_* / (|X| |Y|).

\code{orthogonal_procrustes} is \code{sqrt(2 - 2 * score)}, and \code{angular_shape} its arc cosine.

Symmetric, from 0 to 1.}
\usage{procrustes(mats, ..., other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows, or an \code{\link{accumulator}}. Their columns may differ.}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\references{Ding, Denain and Steinhardt (2021), Grounding representation similarity with statistical
testing. NeurIPS.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{procrustes(list(raw = attitude / 20, logged = log(attitude)))}
