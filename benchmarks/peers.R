# JAGS, NIMBLE and MCMCpack, for compare.py:  Rscript peers.R PEER MODEL DRAWS REPEATS FOLDER
args <- commandArgs(TRUE)
peer <- args[1]; name <- args[2]; draws <- as.integer(args[3]); repeats <- as.integer(args[4])
package <- c(JAGS = "rjags", "JAGS-glm" = "rjags", NIMBLE = "nimble", MCMCpack = "MCMCpack")[[peer]]
if (!suppressMessages(require(package, character.only = TRUE))) quit(status = 3)
setwd(args[5])
set.seed(1)

y <- scan("y.txt", quiet = TRUE)
n <- length(y)
if (file.exists("x.txt")) x <- unname(as.matrix(read.table("x.txt")))

# Each model in the BUGS language, its constants and starting values, and the columns to report.
models <- list(
  visitors = function() list(
    code = "lam ~ dgamma(2, 4) \n theta ~ dexp(lam) \n y ~ dpois(7 * theta) \n w ~ dpois(7 * theta)",
    constants = list(), start = list(lam = 0.1, theta = 70, w = 500), report = c("theta", "lam", "w")),
  pumps = function() list(
    code = "a ~ dexp(1) \n b ~ dgamma(0.1, 1)
            for (i in 1:n) { r[i] ~ dgamma(a, b) \n y[i] ~ dpois(r[i] * t[i]) }",
    constants = list(n = n, t = scan("t.txt", quiet = TRUE)), start = list(a = 1, b = 1, r = rep(1, n)),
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
  hierarchical = function() { g <- scan("g.txt", quiet = TRUE); list(
    code = "mu ~ dnorm(0, 1 / 10000) \n between ~ dgamma(1, 1) \n within ~ dgamma(1, 1)
            for (j in 1:k) { m[j] ~ dnorm(mu, between) } \n for (i in 1:n) { y[i] ~ dnorm(m[g[i]], within) }",
    constants = list(n = n, k = max(g), g = g), start = list(mu = 5, between = 1, within = 1, m = rep(5, max(g))),
    report = c("mu", "between", "within")) })
model <- models[[name]]()

# Each sets the sampler up. It gives `run`, which is timed, and `table`, which turns the result into a matrix.
jags <- function() {
  if (peer == "JAGS-glm") load.module("glm", quiet = TRUE)
  sampler <- jags.model(textConnection(paste("model {", model$code, "}")), c(model$constants, list(y = y)),
                        c(model$start, .RNG.name = "base::Mersenne-Twister", .RNG.seed = 1), n.adapt = 0, quiet = TRUE)
  list(warm = function() { update(sampler, 1000, progress.bar = "none"); adapt(sampler, 0, end.adaptation = TRUE) },
       run = function() jags.samples(sampler, model$report, draws, progress.bar = "none"),
       table = function(s) do.call(cbind, lapply(s[model$report], function(v) matrix(v, draws, byrow = TRUE))))
}
nimble <- function() {
  graph <- nimbleModel(str2lang(paste("{", model$code, "}")), model$constants, list(y = y), model$start)
  chain <- buildMCMC(configureMCMC(graph, monitors = model$report, print = FALSE))
  sampler <- compileNimble(graph, chain)$chain
  list(warm = function() sampler$run(1000, progressBar = FALSE),
       run = function() sampler$run(draws, reset = FALSE, resetMV = TRUE, progressBar = FALSE),
       table = function(s) as.matrix(sampler$mvSamples)[, graph$expandNodeNames(model$report, returnScalarComponents = TRUE)])
}
mcmcpack <- function() list(
  warm = function() NULL,
  run = function() if (name == "probit") MCMCprobit(y ~ x - 1, B0 = 1 / 25, burnin = 100, mcmc = draws, seed = sample(1e6, 1))
                   else MCMCregress(y ~ x - 1, B0 = 1 / 100, c0 = 2, d0 = 2, burnin = 100, mcmc = draws, seed = sample(1e6, 1)),
  table = function(s) if (name == "probit") s else cbind(s[, -ncol(s)], 1 / s[, ncol(s)]))

cpu <- function() sum(proc.time()[-3])  # with that of child processes, such as a C++ compiler
began <- cpu()
sampler <- switch(package, rjags = jags(), nimble = nimble(), MCMCpack = mcmcpack())
seconds <- cpu() - began
invisible(sampler$warm())
out <- file("draws.bin", "wb")
for (i in seq_len(repeats)) {
  began <- cpu()
  result <- sampler$run()
  seconds <- c(seconds, cpu() - began)
  writeBin(as.double(t(sampler$table(result))), out)
}
close(out)
writeLines(sprintf("[%s]", toString(seconds)), "seconds.json")
