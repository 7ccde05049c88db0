# Effects and adjusted means from emmeans, marginaleffects and mice. Run by make.py.
suppressMessages(for (p in c("emmeans", "geepack", "jsonlite", "lmerTest", "marginaleffects",
  "mice", "nnet", "splines", "survival")) library(p, character.only = TRUE))
arguments <- commandArgs(TRUE)
sim <- read.csv(file.path(arguments[1], "sim.csv"))
sim$g <- factor(sim$g)
tight <- glm.control(1e-13, 200)
options(marginaleffects_safe = FALSE)

# Each gives a row for each estimate: its value and standard error, and then any others.
averaged <- function(verb, ...) {
  result <- do.call(verb, list(..., numderiv = "richardson"))
  unname(cbind(result$estimate, result$std.error))
}
# For a spline, marginaleffects' averages are not those of predict(), so these are by hand.
by_hand <- function(fit, data) {
  design <- model.matrix(terms(fit), data)
  mean_at <- function(b) mean(fit$family$linkinv(design %*% b))
  gradient <- numDeriv::grad(mean_at, coef(fit))
  c(mean(predict(fit, data, type = "response")), sqrt(gradient %*% vcov(fit) %*% gradient))
}
balanced <- function(grid, ...) {
  result <- summary(grid, infer = TRUE, ...)
  at <- match("SE", names(result))
  unname(as.matrix(result[c(at - 1, at, at + 2, at + 3, ncol(result))]))
}

set <- function(name, value) replace(sim, name, list(value))

linear <- lm(y ~ g * x + factor(f) * g + log(w) + I(x^2), sim)
logit <- glm(hit ~ g * z + x + factor(f), binomial, sim, control = tight)
weighted <- lm(y ~ g * x + z, sim, weights = w)
repeated <- glm(hit ~ g * z + x, binomial, sim, weights = f, control = tight)
exposure <- glm(count ~ x * hit + g + offset(log(w)), poisson, sim, control = tight)
spline <- glm(hit ~ bs(x, df = 4) + g, binomial, sim, control = tight)
mixed <- lmer(I(y + school / 4) ~ g * x + (1 | school), sim)
gee <- geeglm(hit ~ g * x, binomial, sim[order(sim$school), ], id = school,
              control = geese.control(epsilon = 1e-12))
cox <- coxph(Surv(y, hit) ~ g * z + x, sim)
multinomial <- multinom(factor(f) ~ g * x, sim, trace = FALSE, reltol = 1e-14)
imputed <- as.mira(lapply(1:4, function(m) lm(y ~ g * hit + x, set("x", sim$x + sin(m * sim$z)))))
around <- mean(sim$z) + sd(sim$z) * c(-1, 0, 1)
curve <- c(-1, 0, 1.5)

grids <- list(
  linear_pairs = balanced(contrast(emmeans(linear, ~ g | f), "revpairwise")),
  linear_means = balanced(emmeans(linear, ~ g)),
  linear_slopes = balanced(emtrends(linear, ~ g, "x", delta.var = 1e-8)),
  linear_step = averaged(avg_comparisons, linear, variables = list(w = 0.5)),
  logit_means = balanced(emmeans(logit, ~ g, type = "response")),
  logit_pairs = balanced(contrast(emmeans(logit, ~ g, type = "response"), "revpairwise")),
  logit_risks = averaged(avg_predictions, logit, variables = "g", type = "response"),
  logit_step = averaged(avg_comparisons, logit, variables = list(x = 2)),
  logit_by = do.call(rbind, lapply(around, function(value) {
    held <- set("z", value)
    averaged(avg_comparisons, logit, variables = "g", newdata = held)})),
  logit_slopes = do.call(rbind, lapply(levels(sim$g), function(level) {
    held <- set("g", factor(level, levels(sim$g)))
    averaged(avg_slopes, logit, variables = "z", newdata = held)})),
  weighted = averaged(avg_predictions, weighted, variables = "g", wts = "w"),
  weighted_balanced = balanced(emmeans(weighted, ~ g)),
  repeated = averaged(avg_comparisons, repeated, variables = "g", wts = "f"),
  exposure = averaged(avg_predictions, exposure, variables = "g", type = "response"),
  exposure_ratio = averaged(avg_comparisons, exposure, variables = "hit", comparison = "ratioavg"),
  exposure_balanced = balanced(emmeans(exposure, ~ g, type = "response")),
  spline = t(sapply(curve, function(value) by_hand(spline, set("x", value)))),
  spline_ratios = balanced(contrast(emmeans(spline, ~ x, at = list(x = curve), type = "response"),
                                    "trt.vs.ctrl", ref = 2), adjust = "none"),
  mixed = balanced(contrast(emmeans(mixed, ~ g, lmer.df = "satterthwaite"), "revpairwise")),
  gee = averaged(avg_comparisons, gee, variables = "g"),
  cox = balanced(contrast(emmeans(cox, ~ g | z, at = list(z = c(0, 1)), type = "response"),
                          "trt.vs.ctrl"), adjust = "none"),
  multinomial = averaged(avg_predictions, multinomial, variables = "g"),
  pooled = balanced(contrast(emmeans(imputed, ~ hit | g), "trt.vs.ctrl"), adjust = "none"))
write_json(list(grids = grids), arguments[2], digits = I(8), pretty = TRUE)
