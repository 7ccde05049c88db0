# Average marginal effects from marginaleffects, and variance components from nlme. Run by make.py.
suppressMessages(for (p in c("MASS", "betareg", "jsonlite", "marginaleffects", "nlme", "nnet",
  "pscl", "sandwich", "splines")) library(p, character.only = TRUE))
arguments <- commandArgs(TRUE)
for (file in list.files(arguments[1], full.names = TRUE))
  assign(sub(".csv", "", basename(file)), read.csv(file))
tight <- glm.control(1e-13, 200)
options(marginaleffects_safe = FALSE)
effects <- function(fit, ...) {
  found <- avg_slopes(fit, ..., numderiv = "richardson")
  level <- ifelse(found$contrast %in% c("dY/dX", "1 - 0"), "", sub(" - .*", "", found$contrast))
  outcome <- if (is.null(found$group)) "" else as.character(found$group)
  setNames(Map(c, found$estimate, found$std.error), trimws(paste(found$term, level, outcome)))
}
logit <- glm(hit ~ x * g + z + I(z^2) + log(w), binomial, sim, control = tight)
visits$plan <- factor(visits$idp + 2 * visits$hlthg)
margins <- list(
  sprays = effects(glm(count ~ spray, poisson, InsectSprays, control = tight)),
  mroz = effects(glm(inlf ~ nwifeinc + educ + exper + I(exper^2) + age + kidslt6 + kidsge6,
                     binomial, mroz, control = tight)),
  interactions = effects(logit),
  clustered = effects(logit, vcov = vcovCL(logit, ~school, type = "HC1")),
  lone = effects(glm(hit ~ x:z, binomial("probit"), sim, control = tight)),
  spline = effects(glm(count ~ bs(x, df = 5) + hit, poisson, sim, control = tight),
                   variables = "hit"),
  linear = effects(lm(y ~ x * z * hit + factor(f) + x:f, sim)),
  exposure = effects(glm(count ~ x * hit + g + offset(log(w)), poisson, sim, control = tight),
                     variables = c("x", "hit", "g")),
  weights = effects(glm(hit ~ x + g, binomial, sim, weights = f, control = tight), wts = "f"),
  trials = effects(glm(cbind(NABOVE, NBELOW) ~ LOWINC, binomial, schools, control = tight),
                   wts = schools$trials),
  inverse = effects(glm(I(1000 * y) ~ x + g, Gamma, sim, control = tight)),
  zip = effects(zeroinfl(mdvis ~ idp + disea | disea, visits, reltol = 1e-14)),
  hurdle_nb = effects(hurdle(mdvis ~ idp + disea, visits, dist = "negbin", zero.dist = "poisson",
                             reltol = 1e-14)),
  beta = effects(betareg(share ~ LOWINC, schools, hessian = TRUE)),
  multinomial = effects(multinom(factor(f) ~ x * hit + g, sim, trace = FALSE, reltol = 1e-14)),
  ordered = effects(polr(factor(f) ~ x * hit + g, sim, Hess = TRUE,
                         control = list(reltol = 1e-14))))

variances <- function(fit) { found <- intervals(fit, which = "var-cov")
  sds <- found$reStruct[[1]]
  unname(rbind(as.matrix(sds[startsWith(rownames(sds), "sd"), ]), found$sigma)^2) }
data(Dyestuff, sleepstudy, package = "lme4")
intervals <- list(dyestuff = variances(lme(Yield ~ 1, Dyestuff, ~ 1 | Batch)),
  sleep = variances(lme(Reaction ~ Days, sleepstudy, ~ Days | Subject, method = "ML")))
write_json(list(margins = margins, variance_intervals = intervals), arguments[2], digits = I(8),
           pretty = TRUE)
