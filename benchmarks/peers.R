# The models of compare.py for JAGS, NIMBLE and MCMCpack. worker.R runs them.
y <- data$y; x <- data$x; g <- data$g; n <- length(y)

# Each model in the BUGS language, its constants and starting values, and the columns to report.
models <- list(
  visitors = function() list(
    code = "lam ~ dgamma(2, 4) \n theta ~ dexp(lam) \n y ~ dpois(7 * theta) \n w ~ dpois(7 * theta)",
    constants = list(), start = list(lam = 0.1, theta = 70, w = 500), report = c("theta", "lam", "w")),
  pumps = function() list(
    code = "a ~ dexp(1) \n b ~ dgamma(0.1, 1)
            for (i in 1:n) { r[i] ~ dgamma(a, b) \n y[i] ~ dpois(r[i] * t[i]) }",
    constants = list(n = n, t = data$t), start = list(a = 1, b = 1, r = rep(1, n)),
    report = c("a", "b")),
  changepoint = function() list(
    code = "r[1] ~ dgamma(0.5, 0.5) \n r[2] ~ dgamma(0.5, 0.5) \n k ~ dcat(even[1:m])
            for (i in 1:n) { side[i] <- 2 - step(k - i) \n y[i] ~ dpois(r[side[i]]) }",
    constants = list(n = n, m = n - 1, even = rep(1 / (n - 1), n - 1)), start = list(r = c(3, 1), k = 50),
    report = c("r", "k")),
  mixture = function() list(
    code = "w[1:2] ~ ddirch(flat[1:2])
            for (j in 1:2) { m[j] ~ dnorm(70, 1 / 400) \n p[j] ~ dgamma(2, 50) \n s[j] <- 1 / sqrt(p[j]) }
            for (i in 1:n) { z[i] ~ dcat(w[1:2]) \n y[i] ~ dnorm(m[z[i]], p[z[i]]) }",
    constants = list(n = n, flat = c(1, 1)), start = list(m = c(50, 80), p = c(0.03, 0.03), w = c(0.5, 0.5), z = 1 + (y > 65)),
    report = c("m", "s", "w")),
  regression = function() list(
    code = "p ~ dgamma(1, 1) \n for (j in 1:k) { b[j] ~ dnorm(0, 1 / 100) }
            for (i in 1:n) { y[i] ~ dnorm(inprod(x[i, 1:k], b[1:k]), p) }",
    constants = list(n = n, k = ncol(x), x = x), start = list(p = 1, b = rep(0, ncol(x))), report = c("b", "p")),
  probit = function() list(
    code = "for (j in 1:k) { b[j] ~ dnorm(0, 1 / 25) }
            for (i in 1:n) { probit(q[i]) <- inprod(x[i, 1:k], b[1:k]) \n y[i] ~ dbern(q[i]) }",
    constants = list(n = n, k = ncol(x), x = x), start = list(b = rep(0, ncol(x))), report = "b"),
  hierarchical = function() list(
    code = "mu ~ dnorm(0, 1 / 10000) \n between ~ dgamma(1, 1) \n within ~ dgamma(1, 1)
            for (j in 1:k) { m[j] ~ dnorm(mu, between) } \n for (i in 1:n) { y[i] ~ dnorm(m[g[i]], within) }",
    constants = list(n = n, k = max(g), g = g), start = list(mu = 5, between = 1, within = 1, m = rep(5, max(g))),
    report = c("mu", "between", "within")))
model <- c(models[[name]](), list(data = list(y = y)))

samplers$nimble <- function() {
  graph <- nimbleModel(str2lang(paste("{", model$code, "}")), model$constants, model$data, model$start)
  chain <- buildMCMC(configureMCMC(graph, monitors = model$report, print = FALSE))
  sampler <- compileNimble(graph, chain)$chain
  list(warm = function() sampler$run(1000, progressBar = FALSE),
       run = function() sampler$run(draws, reset = FALSE, resetMV = TRUE, progressBar = FALSE),
       table = function(s) as.matrix(sampler$mvSamples)[, graph$expandNodeNames(model$report, returnScalarComponents = TRUE)])
}
samplers$MCMCpack <- function() list(
  warm = function() NULL,
  run = function() if (name == "probit") MCMCprobit(y ~ x - 1, B0 = 1 / 25, burnin = 100, mcmc = draws, seed = sample(1e6, 1))
                   else MCMCregress(y ~ x - 1, B0 = 1 / 100, c0 = 2, d0 = 2, burnin = 100, mcmc = draws, seed = sample(1e6, 1)),
  table = function(s) if (name == "probit") s else cbind(s[, -ncol(s)], 1 / s[, ncol(s)]))
