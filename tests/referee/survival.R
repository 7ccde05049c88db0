# Cox models and conditional likelihoods.
suppressMessages(library(survival))
out <- list()
summarise <- function(fit) list(
  estimate = unname(coef(fit)), std_error = unname(sqrt(diag(vcov(fit)))),
  log_likelihood = fit$loglik[2], null_log_likelihood = fit$loglik[1], aic = AIC(fit), bic = BIC(fit),
  n = fit$n, events = fit$nevent, concordance = unname(fit$concordance["concordance"])
)
with_checks <- function(fit) c(summarise(fit), list(
  zph = cox.zph(fit)$table["GLOBAL", "chisq"], deviance = head(unname(resid(fit, "deviance"))),
  dfbeta = unname(resid(fit, "dfbeta")[5, ]),
  schoenfeld = unname(colSums(resid(fit, "scaledsch")^2))
))

lung <- transform(cancer, dead = status == 2, entry = (age %% 7) * 0.6 + (age %% 2) * time %/% 3 + 0.05)
out$cox <- list(
  efron = with_checks(coxph(Surv(time, dead) ~ factor(sex) + age, lung)),
  breslow = with_checks(coxph(Surv(time, dead) ~ factor(sex) + age, lung, ties = "breslow")),
  strata = with_checks(coxph(Surv(time, dead) ~ age + ph.karno + strata(sex), lung)),
  entry = with_checks(coxph(Surv(entry, time, dead) ~ age + ph.karno + strata(sex), lung)),
  offset = with_checks(coxph(Surv(time, dead) ~ age + ph.karno + offset(-sex / 2), lung))
)
lung$time[3] <- 1 # censored before the first event
out$cox_clustered <- summarise(coxph(Surv(time, dead) ~ sex, lung, cluster = age, ties = "breslow"))
out$clogit <- summarise(clogit(case ~ spontaneous + induced + strata(stratum), infert))
jsonlite::write_json(out, commandArgs(TRUE)[2], digits = 10, auto_unbox = TRUE, pretty = TRUE)
