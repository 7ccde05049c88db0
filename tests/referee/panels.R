# Instruments and absorbed fixed effects.
suppressMessages({library(AER); library(fixest); library(plm)})
arguments <- commandArgs(TRUE)
read <- function(name) read.csv(file.path(arguments[1], paste0(name, ".csv")))
workers <- na.omit(read("mroz")); wages <- read("wages")
out <- list()

two_stage <- ivreg(lwage ~ educ + exper + expersq | motheduc + fatheduc + exper + expersq, data = workers)
tests <- function(...) summary(two_stage, diagnostics = TRUE, ...)$diagnostics
out$ivreg <- list(
  first_stage_f = tests()[1, 3], wu_hausman = tests()[2, 3], wu_hausman_p = tests()[2, 4],
  sargan = tests()[3, 3], sargan_p = tests()[3, 4], r2 = summary(two_stage)$r.squared
)
robust <- tests(vcov = function(fit) vcovHC(fit, "HC1"))
out$ivreg_robust <- list(first_stage_f = robust[1, 3], wu_hausman = robust[2, 3])

absorbed <- feols(lwage ~ married | nr + year | union ~ manuf + trad, wages, cluster = ~nr)
out$feiv <- list(
  first_stage_f = fitstat(absorbed, "ivwald")[[1]]$stat,
  r2_within = 1 - sum(resid(absorbed)^2) / sum(resid(feols(lwage ~ 1 | nr + year, wages))^2))

of_fixest <- function(fit) list(
  n = nobs(fit), r2 = unname(r2(fit, "r2")), adj_r2 = unname(r2(fit, "ar2")),
  r2_within = unname(r2(fit, "wr2")), aic = AIC(fit), bic = BIC(fit)
)
out$feols <- of_fixest(feols(lwage ~ union + married + expersq | nr + year, wages))
counts <- fepois(hours ~ union + married | nr + year, wages)
out$fepois <- list(aic = AIC(counts), bic = BIC(counts), deviance = deviance(counts))

of_plm <- function(formula, model) {
  fit <- plm(formula, wages, index = c("nr", "year"), model = model)
  list(n = nobs(fit), rmse = sqrt(mean(resid(fit)^2)))
}
out$between <- of_plm(lwage ~ union + married + expersq, "between")
out$differences <- of_plm(lwage ~ 0 + union + married + expersq, "fd")
out$pooled <- of_plm(lwage ~ union + married + expersq, "pooling")
jsonlite::write_json(out, arguments[2], digits = 10, auto_unbox = TRUE, pretty = TRUE)
