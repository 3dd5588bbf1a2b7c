% Made by tools/generate.py from the table of measures. Do not edit.
\name{gulp}
\alias{gulp}
\title{gulp: Predictions of any target}
\description{The squared distance between the two matrices' hat matrices in ridge regression.

Each matrix is first centred and scaled to norm 1. With no penalty, the score is the sum of the
two ranks less twice the sum of the squared canonical correlations.

A symmetric distance, from 0 to the sum of the ranks.}
\usage{gulp(mats, penalty = 0.0, ..., other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows, or an \code{\link{accumulator}}. Their columns may differ.}
\item{penalty}{A number, default 0.
A principal component with the share v of the variance has the weight v / (v + penalty).}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\references{Boix-Adsera, Lawrence, Stepaniants and Rigollet (2022), GULP: a prediction-based metric between
representations. NeurIPS.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{gulp(list(raw = attitude / 20, logged = log(attitude)))}
