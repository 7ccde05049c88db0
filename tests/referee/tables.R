# Expected values for field tables. Run by make.py.
suppressMessages({library(jsonlite); library(fixest); library(car)})
paths <- commandArgs(trailingOnly = TRUE)
sim <- read.csv(file.path(paths[1], "sim.csv"))
out <- list()

out$within <- unname(c(
  r2(feols(y ~ x + z | school, sim), "wr2"),
  r2(feols(y ~ x + z | school + g, sim, weights = ~w), "wr2")))

linear <- lm(y ~ x + g + factor(f), sim)
logit <- glm(hit ~ x + g + factor(f), binomial, sim, control = list(epsilon = 1e-12))
out$joint <- list(ols = Anova(linear)[2:3, 4], logit = Anova(logit, test.statistic = "Wald")[2:3, 3])
slopes <- coef(summary(linear))[-1, 4]
methods <- c(holm = "holm", bonferroni = "bonferroni", hochberg = "hochberg", hommel = "hommel",
  fdr_bh = "BH", fdr_by = "BY")
out$adjusted <- lapply(methods, function(method) as.list(p.adjust(slopes, method)))

write_json(out, paths[2], auto_unbox = TRUE, digits = NA)
