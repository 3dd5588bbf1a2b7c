% Made by tools/generate.py from the table of measures. Do not edit.
\name{rtd}
\alias{rtd}
\title{rtd: Scales at which clusters merge}
\description{Representation topology divergence: the total length of the cross-barcode of dimension 1.

Each matrix's Euclidean distances are divided by their 90\% point, and both directions are
averaged. It uses all rows, takes at most 4,000, and needs the Python package ripser. Its time
grows nearly as the cube of the rows.

A symmetric distance, from 0 upwards.}
\usage{rtd(mats, ..., other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows. Their columns may differ. Any may be a \code{dist}.}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\references{Barannikov, Trofimov, Balabin and Burnaev (2022), Representation topology divergence: a method
for comparing neural network representations. arXiv 2201.00058.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{if (reticulate::py_module_available("ripser"))
  rtd(list(raw = attitude / 20, logged = log(attitude)))}
