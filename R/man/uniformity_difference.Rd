% Made by tools/generate.py from the table of measures. Do not edit.
\name{uniformity_difference}
\alias{uniformity_difference}
\title{uniformity_difference: How crowded the rows are}
\description{The difference between the two matrices' log mean exp(-t d^2), over all pairs of rows.

Here d is the Euclidean distance, and a row's pairing with itself counts.

A symmetric distance, from 0 to log n. It has no chance level.}
\usage{uniformity_difference(mats, t = 2, sphere = FALSE, ..., other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows. Their columns may differ. Any may be a \code{dist}.}
\item{t}{A number, default 2.
How fast a pair's weight falls with its squared distance.}
\item{sphere}{TRUE or FALSE, default FALSE.
First scale every row to length 1.}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{uniformity_difference(list(raw = attitude / 20, logged = log(attitude)))}
