# Residuals, influence and tests of models that are not GLMs.
suppressMessages({library(lme4); library(pscl); library(MASS); library(betareg); library(numDeriv)})
arguments <- commandArgs(TRUE)
read <- function(name) read.csv(file.path(arguments[1], paste0(name, ".csv")))
firms <- read("firms"); visits <- read("visits"); anes <- read("anes"); schools <- read("schools")
out <- list()

slopes <- lmer(y ~ x + t + (t | firm), firms)
intercepts <- lmer(y ~ x + t + (1 | firm), firms)
by_ml <- update(intercepts, REML = FALSE)
ratio <- function(small, large) as.numeric(2 * (logLik(large) - logLik(small)))
out$mixed_checks <- list(
  leverage = head(unname(hatvalues(slopes))), residual = head(unname(resid(slopes))),
  vif = unname(car::vif(slopes)[1]), slope_ratio = ratio(intercepts, slopes),
  intercept_ratio = ratio(lm(y ~ x + t, firms), by_ml),
  shapiro = unname(shapiro.test(ranef(by_ml)$firm[, 1])$statistic)
)

# The chance of each row's own count or a lower one.
upto <- function(fit) head(rowSums(predict(fit, type = "prob") * outer(fit$y, 0:max(fit$y), ">=")), 12)
out$count_cdf <- list(
  zip = unname(upto(zeroinfl(mdvis ~ idp + disea | disea, visits))),
  hurdle_nb = unname(upto(hurdle(mdvis ~ idp + disea, visits, dist = "negbin", zero.dist = "poisson")))
)
out$beta_quantile <- unname(head(residuals(betareg(share ~ LOWINC, schools), type = "quantile")))

# The score test of a slope for each threshold, with the expected information.
ordered <- polr(factor(PID) ~ selfLR + educ, anes, control = list(reltol = 1e-13))
X <- as.matrix(anes[c("selfLR", "educ")])
chances <- function(p) {
  below <- plogis(rep(1, nrow(X)) %o% p[1:6] - X %*% matrix(p[-(1:6)], 2))
  as.vector(cbind(below, 1) - cbind(0, below))
}
at <- c(ordered$zeta, rep(coef(ordered), 6))
slope <- jacobian(chances, at)
score <- colSums(slope * as.vector(outer(anes$PID, 0:6, "==")) / chances(at))
out$proportional_odds <- drop(score %*% solve(crossprod(slope / sqrt(chances(at))), score))

jsonlite::write_json(out, arguments[2], digits = 10, auto_unbox = TRUE, pretty = TRUE)
