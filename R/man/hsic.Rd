% Made by tools/generate.py from the table of measures. Do not edit.
\name{hsic}
\alias{hsic}
\title{hsic: Kernels, not normalised}
\description{The Hilbert-Schmidt independence criterion: the inner product of two centred kernels.

Symmetric and not normalised; \code{cka} is the normalised form.}
\usage{hsic(mats, kernel_type = NULL, estimator = NULL, ..., other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows. Their columns may differ. Any may be a \code{dist}.}
\item{kernel_type}{One of "rbf", "linear", "rbf_mean", "rbf_dualmed", default "rbf".
With d the distance between rows i and j: "rbf" is exp(-d^2 / (2 m^2)), where m is the
exact median of all distances; "rbf_mean" is exp(-d^2 / mean(d^2)); "rbf_dualmed" is
exp(-d^2 / (2 m_i m_j)), where m_i is the median distance from row i; "linear" is the
product of the rows.}
\item{estimator}{One of "gretton", "song", "lange", default "gretton".
"gretton" is tr(HKHL) / (n - 1)^2, with H the centring matrix. "song" is unbiased.
"lange" leaves out the diagonals of the centred kernels and divides by n (n - 3). The
last two need 4 rows.}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\references{Gretton, Bousquet, Smola and Schoelkopf (2005), Measuring statistical dependence with
Hilbert-Schmidt norms. ALT.

Song, Smola, Gretton, Bedo and Borgwardt (2012), Feature selection via dependence
maximization. JMLR.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{hsic(list(raw = attitude / 20, logged = log(attitude)))}
