# Time series.
out <- list()
summarise <- function(fit, burn, lags) {
  errors <- tail(resid(fit), length(resid(fit)) - burn)
  list(
    log_likelihood = fit$loglik, aic = AIC(fit), bic = BIC(fit), n = fit$nobs,
    ljung_box = unname(Box.test(errors, lags, "Ljung-Box", fitdf = sum(fit$arma[1:4]))$statistic),
    p_value = Box.test(errors, lags, "Ljung-Box", fitdf = sum(fit$arma[1:4]))$p.value
  )
}
out$arima <- summarise(arima(lh, c(1, 0, 0)), 0, 10)
out$airline <- summarise(arima(log(AirPassengers), c(0, 1, 1), c(0, 1, 1)), 13, 24)
lags <- embed(lh, 3)
by_lags <- lm(lags[, 1] ~ lags[, -1])
out$autoreg <- list(aic = AIC(by_lags), bic = BIC(by_lags), rmse = sqrt(mean(resid(by_lags)^2)))
jsonlite::write_json(out, commandArgs(TRUE)[2], digits = 10, auto_unbox = TRUE, pretty = TRUE)
