# Expected values for the tests, from R and its packages alone. Run by make.py.
suppressMessages(for (p in c("MASS", "MuMIn", "betareg", "car", "geepack", "jsonlite", "lme4",
  "lmtest", "nlme", "nnet", "performance", "pscl", "quantreg", "sandwich"))
  library(p, character.only = TRUE))
arguments <- commandArgs(TRUE)
for (file in list.files(arguments[1], full.names = TRUE))
  assign(sub(".csv", "", basename(file)), read.csv(file))
tight <- glm.control(1e-13, 200)
out <- list(version = R.version.string)
ll <- function(fit) as.numeric(logLik(fit))
rmse_of <- function(y, predicted) sqrt(mean((y - predicted)^2))
likelihoods <- function(fit, null, y = NULL, predicted = predict(fit, type = "response")) {
  k <- attr(logLik(fit), "df"); n <- if (is.null(y)) nrow(anes) else length(y)
  c(list(k = k, log_likelihood = ll(fit), null_log_likelihood = ll(null), aic = AIC(fit),
         bic_prime = 2 * (ll(null) - ll(fit)) + (k - attr(logLik(null), "df")) * log(n)),
    if (!is.null(y)) list(rmse = rmse_of(y, predicted)))
}

# Other classes, under the names that zoo.py gives them
count <- mdvis ~ idp + disea; y <- visits$mdvis; positive <- visits[y > 0, ]
zip <- zeroinfl(mdvis ~ idp + disea | disea, visits, reltol = 1e-14)
two_part <- hurdle(count, visits, zero.dist = "poisson", reltol = 1e-14)
spread <- hurdle(count, visits, dist = "negbin", zero.dist = "poisson", reltol = 1e-14)
spread_null <- update(spread, . ~ 1)
vote <- factor(PID) ~ selfLR + educ
ordered <- polr(vote, anes, Hess = TRUE, control = list(reltol = 1e-14))
beta <- betareg(share ~ LOWINC, schools)
mixed <- lmer(y ~ x + t + (1 | firm), firms, REML = FALSE)
reml <- lmer(y ~ x + t + (t | firm), firms)
nakagawa <- function(fit) { r <- r2_nakagawa(fit)
  list(r2_marginal = unname(r$R2_marginal), r2_conditional = unname(r$R2_conditional),
       icc = icc(fit)$ICC_adjusted, rmse = rmse_of(firms$y, fitted(fit)), aic = AIC(fit)) }
ar1 <- corAR1(0.3, fixed = TRUE)
correlated <- gls(murder ~ poverty + single, crime, ar1, method = "ML")
upper <- rq(foodexp ~ income, 0.75, engel)
robust <- rlm(murder ~ poverty + single, crime, acc = 1e-10, maxit = 100)
out$classes <- list(
  nb2 = likelihoods(glm.nb(count, visits, control = tight), glm.nb(mdvis ~ 1, visits), y),
  zip = likelihoods(zip, zeroinfl(mdvis ~ 1, visits), y),
  zinb = likelihoods(zeroinfl(mdvis ~ idp + disea | 1, thinned, dist = "negbin", reltol = 1e-14),
                     zeroinfl(mdvis ~ 1, thinned, dist = "negbin", reltol = 1e-14), thinned$mdvis),
  hurdle = likelihoods(two_part, hurdle(mdvis ~ 1, visits, zero.dist = "poisson"), y),
  truncated = list(n = nrow(positive), log_likelihood = two_part$optim$count$value),
  hurdle_nb = likelihoods(spread, spread_null, y),
  truncated_nb = list(log_likelihood = spread$optim$count$value,
                      null_log_likelihood = spread_null$optim$count$value),
  multinomial = likelihoods(multinom(vote, anes, trace = FALSE, reltol = 1e-14, maxit = 1000),
                            multinom(factor(PID) ~ 1, anes, trace = FALSE)),
  ordered = c(likelihoods(ordered, polr(factor(PID) ~ 1, anes)),
              accuracy = mean(predict(ordered) == anes$PID)),
  beta = likelihoods(beta, betareg(share ~ 1, schools), schools$share),
  mixed = c(nakagawa(mixed), k = attr(logLik(mixed), "df"), bic = BIC(mixed),
            null_log_likelihood = ll(lmer(y ~ 1 + (1 | firm), firms, REML = FALSE))),
  reml = nakagawa(reml),
  gls = list(log_likelihood = ll(correlated), rmse = rmse_of(crime$murder, fitted(correlated)),
             null_log_likelihood = ll(gls(murder ~ 1, crime, ar1, method = "ML"))),
  quantile = list(pinball_loss = upper$rho / nrow(engel),
                  r1 = 1 - upper$rho / rq(foodexp ~ 1, 0.75, engel)$rho),
  rlm = list(rmse = rmse_of(crime$murder, fitted(robust)), mae = mean(abs(resid(robust)))))
out$thresholds <- list(estimate = unname(ordered$zeta),
                       std_error = unname(sqrt(diag(vcov(ordered)))[-(1:2)]))
out$components <- as.data.frame(VarCorr(reml))$vcov
clustered <- sim[order(sim$school), ]
out$qic <- unname(geepack::QIC(geeglm(hit ~ x + z, binomial, clustered, id = school,
                                      scale.fix = TRUE))["QIC"])

# Comparisons
linear <- list(lm(murder ~ poverty, crime), lm(murder ~ poverty + single, crime),
               lm(murder ~ poverty + single + urban + white, crime))
out$weights <- lapply(list(aic = AIC, aicc = MuMIn::AICc, bic = BIC),
                      function(f) as.numeric(Weights(sapply(linear, f))))
last <- function(table, ...) unname(unlist(table[2, c(...)]))
pair <- function(family, small, large, data, ...)
  lapply(list(small, large), function(f) glm(f, family, data, control = tight))
binary <- pair(binomial, vote ~ selfLR, vote ~ selfLR + educ + age, anes)
gamma <- pair(Gamma("log"), murder ~ poverty, murder ~ poverty + single, crime)
quasi <- pair(quasipoisson, mdvis ~ disea, count, visits)
counts <- pair(poisson, mdvis ~ disea, count, visits)
out$tests <- list(
  f = last(anova(linear[[2]], linear[[3]]), "F", "Pr(>F)"),
  wald = last(waldtest(linear[[1]], linear[[3]], vcov = vcovHC), "F", "Pr(>F)"),
  lr = last(anova(binary[[1]], binary[[2]], test = "LRT"), "Deviance", "Pr(>Chi)"),
  gamma = last(anova(gamma[[1]], gamma[[2]], test = "F"), "F", "Pr(>F)"),
  quasi = last(anova(quasi[[1]], quasi[[2]], test = "F"), "F", "Pr(>F)"))
out$qaic <- sapply(counts, QAIC, chat = summary(quasi[[2]])$dispersion)

# Diagnostics
rows <- 1:6
influences <- function(fit) list(leverage = unname(hatvalues(fit)[rows]),
  cooks_distance = unname(cooks.distance(fit)[rows]), studentized_residual = unname(rstudent(fit)[rows]))
shape <- function(response) reformulate(c("x", "z", "g"), response)
out$observations <- list(
  ols = influences(lm(shape("y"), sim)), wls = influences(lm(shape("y"), sim, weights = w)),
  probit = influences(glm(shape("hit"), binomial("probit"), sim, control = tight)),
  poisson = influences(glm(shape("count"), poisson, sim, offset = log(w), control = tight)),
  gamma = influences(glm(shape("y"), Gamma("log"), sim, weights = w, control = tight)),
  grouped = influences(glm(cbind(NABOVE, NBELOW) ~ LOWINC, binomial, schools, control = tight)))
test <- function(found) unname(c(found$statistic, found$p.value))
outlier <- outlierTest(linear[[2]])
out$checks <- list(reset = test(resettest(linear[[2]])), breusch_pagan = test(bptest(linear[[2]])),
  durbin_watson = test(dwtest(linear[[2]], alternative = "two.sided", exact = FALSE)),
  normality = test(shapiro.test(resid(linear[[2]]))),
  outliers = unname(c(outlier$rstudent, outlier$bonf.p)))
out$checks$curvature <- { found <- residualPlots(linear[[2]], plot = FALSE)[1:2, ]
  c(max(found[, 1]^2), 2 * min(found[, 2])) }
powers <- lm(selfLR ~ age * income + poly(educ, 2) + vote, anes)
out$vif_by_variable <- suppressMessages(vif(powers, type = "predictor"))$GVIF
# type = "predictor" takes one of poly()'s columns for the whole; as a term, it has both.
out$vif_by_variable[3] <- suppressMessages(vif(powers))["poly(educ, 2)", "GVIF"]
excess <- check_overdispersion(counts[[2]])
out$overdispersion <- excess$dispersion_ratio
out$vif <- list(ols = unname(vif(lm(selfLR ~ factor(educ) + age + income, anes))[, 1]),
  logit = unname(vif(glm(vote ~ factor(educ) + age + income, binomial, anes, control = tight))[, 1]))

# Metrics of GLMs, with the scale counted as R counts it
glms <- list(
  wls = glm(murder ~ poverty + single, gaussian, crime, weights = 1 / poverty),
  logit = glm(vote ~ selfLR + educ, binomial, anes, control = tight),
  probit = glm(vote ~ selfLR + educ, binomial("probit"), anes, control = tight),
  poisson = counts[[2]],
  grouped = glm(cbind(NABOVE, NBELOW) ~ LOWINC, binomial, schools, control = tight),
  geometric = glm(count, negative.binomial(1), visits, control = tight))
out$glms <- lapply(glms, function(fit) list(log_likelihood = ll(fit), aic = AIC(fit),
  deviance = deviance(fit), null_deviance = fit$null.deviance,
  dispersion = sum(resid(fit, "pearson")^2) / fit$df.residual))
out$glms$logit <- c(out$glms$logit, r2_tjur = unname(r2_tjur(glms$logit)),
  r2_nagelkerke = unname(r2_nagelkerke(glms$logit)), r2_cox_snell = unname(r2_coxsnell(glms$logit)),
  r2_mcfadden = unname(r2_mcfadden(glms$logit)$R2), aicc = MuMIn::AICc(glms$logit))
best_gamma <- function(fit) { shape <- gamma.shape(fit, eps.max = 1e-12, it.lim = 50)$alpha
  sum(dgamma(fit$y, shape, shape / fitted(fit), log = TRUE)) }
out$glms$gamma <- list(log_likelihood = best_gamma(gamma[[2]]), deviance = deviance(gamma[[2]]),
  null_log_likelihood = best_gamma(glm(murder ~ 1, Gamma("log"), crime, control = tight)))
out$glms$ols <- list(aic = AIC(linear[[2]]), bic = BIC(linear[[2]]), aicc = MuMIn::AICc(linear[[2]]),
  aic_rss = extractAIC(linear[[2]])[2], adj_r2 = summary(linear[[2]])$adj.r.squared,
  residual_se = sigma(linear[[2]]), f_statistic = unname(summary(linear[[2]])$fstatistic[1]))
out$quasi_binomial_se <- unname(coef(summary(update(glms$grouped, family = quasibinomial)))[, 2])

write_json(out, arguments[2], auto_unbox = TRUE, digits = I(10), pretty = TRUE)
