# Values for the tests of hypotheses, anova and pool.
suppressMessages({library(car); library(mice); library(survival)})
out <- list()

# Type III tests need sum-to-zero contrasts here.
options(contrasts = c("contr.sum", "contr.poly"))
terms_of <- function(table) table[!rownames(table) %in% c("(Intercept)", "Residuals"), ]
births <- transform(MASS::birthwt, race = factor(race), smoke = factor(smoke), ui = factor(ui))
three_way <- lm(bwt ~ race * smoke * lwt + ui, births, weights = age)
for (type in 2:3) {
  table <- terms_of(Anova(three_way, type = type))
  out[[paste0("anova_weighted_", type)]] <- list(sum_sq = table[["Sum Sq"]], f = table[["F value"]])
}
logit <- glm(low ~ race * smoke + lwt, binomial, births, control = list(epsilon = 1e-14))
out$anova_logit_3 <- terms_of(Anova(logit, type = 3, test = "Wald"))$Chisq
cancer <- transform(lung, sex = factor(sex), old = factor(age > 65))
out$anova_cox_3 <- Anova(coxph(Surv(time, status) ~ sex * old, cancer), type = 3, test = "Wald")$Chisq
out$anova_nested_3 <- terms_of(Anova(lm(bwt ~ race / smoke, births), type = 3))[["F value"]]
options(contrasts = c("contr.treatment", "contr.poly"))

# Five "imputed" sets that Python can make too: every third value of a variable is moved.
imputed <- function(data, name, size) lapply(1:5, function(m) {
  row <- seq_len(nrow(data))
  data[[name]] <- data[[name]] + size * sin(row * m) * (row %% 3 == 0)
  data
})
pooled <- function(fits) {
  table <- summary(pool(as.mira(fits)), type = "all")
  as.list(table[c("estimate", "std.error", "df", "p.value", "lambda")])
}
cars <- imputed(mtcars, "hp", 80)
out$pool_ols <- pooled(lapply(cars, function(d) lm(mpg ~ wt + hp, d)))
out$pool_sum <- pooled(lapply(cars, function(d) lm(mpg ~ wt + I(hp - 100 * wt), d)))
joint <- function(sets, ...) {
  fits <- function(formula) as.mira(lapply(sets, function(d) lm(formula, d)))
  D1(fits(mpg ~ wt + hp), fits(mpg ~ 1), ...)$result[1, c(1, 3)]
}
# With a huge dfcom, the df are the large-sample ones. Three sets take their other formula.
out$pool_joint <- list(joint(cars, dfcom = 1e12), joint(cars))
out$pool_joint_few <- mitml::testModels(
  lapply(cars[1:3], function(d) lm(mpg ~ wt + hp, d)), lapply(cars[1:3], function(d) lm(mpg ~ 1, d))
)$test[1, c(1, 3, 5)]
out$pool_logit <- pooled(lapply(imputed(MASS::birthwt, "lwt", 50), function(d)
  glm(low ~ smoke + lwt, binomial, d, control = list(epsilon = 1e-14))))
out$pool_cox <- pooled(lapply(imputed(lung, "age", 15), function(d)
  coxph(Surv(time, status) ~ sex + age, d)))
out$pool_quasi <- pooled(lapply(imputed(transform(MASS::quine, x = as.numeric(Age)), "x", 2), function(d)
  glm(Days ~ Eth + x, quasipoisson, d, control = list(epsilon = 1e-14))))
jsonlite::write_json(out, commandArgs(TRUE)[2], digits = 10, pretty = TRUE)
