# The models of course.py in the BUGS language, with the same posteriors. worker.R runs them.
# Each is a function of the data. It starts near its posterior, so that a slow chain is not also charged for its journey.
centred <- function(x) list(means = colMeans(x), centred = sweep(x, 2, colMeans(x)))

models <- list(
  # R flattens a matrix by columns and NumPy by rows, so `moves` is transposed.
  hmm = function(d) list(constants = list(), start = list(mu = c(59, 82), tau = c(0.01, 0.03)), code = "
    for (k in 1:2) { P[k, 1:2] ~ ddirch(c(1, 1)); mu[k] ~ dnorm(mu0, 1 / sd0^2); tau[k] ~ dgamma(a, b) }
    z[1] ~ dcat(c(1, 1))
    for (t in 2:length(y)) { z[t] ~ dcat(P[z[t - 1], ]) }
    for (t in 1:length(y)) { y[t] ~ dnorm(mu[z[t]], tau[z[t]]) }
    means <- mu; sds <- 1 / sqrt(tau); moves <- t(P)"),

  local_level = function(d) list(constants = list(), start = list(tau_noise = 7e-5, tau_step = 7e-4), code = "
    tau_noise ~ dgamma(a, b); tau_step ~ dgamma(a, b); level[1] ~ dnorm(mu0, 1 / sd0^2)
    for (t in 2:length(y)) { level[t] ~ dnorm(level[t - 1], tau_step) }
    for (t in 1:length(y)) { y[t] ~ dnorm(level[t], tau_noise) }
    sd_noise <- 1 / sqrt(tau_noise); sd_step <- 1 / sqrt(tau_step)"),

  poisson = function(d) list(constants = centred(d$x), start = list(level = -2), code = "
    level ~ dnorm(0, 1 / sd0^2)
    for (j in 1:length(means)) { slope[j] ~ dnorm(0, 1 / sd0^2); beta[j + 1] <- slope[j] }
    beta[1] <- level - inprod(means, slope)
    for (i in 1:length(y)) { log(m[i]) <- log(exposure[i]) + level + inprod(centred[i, ], slope); y[i] ~ dpois(m[i]) }"),

  polya_gamma = function(d) list(constants = list(k = ncol(d$design)), start = list(), code = "
    for (j in 1:k) { beta[j] ~ dnorm(0, 1 / sd0^2) }
    for (i in 1:length(successes)) { logit(p[i]) <- inprod(design[i, ], beta); successes[i] ~ dbern(p[i]) }"),

  growth = function(d) list(constants = list(S = diag(d$spread^2), P0 = diag(1 / d$sd0^2), zero = c(0, 0)),
                            start = list(mu = c(24, 0.7), Omega = diag(1 / d$spread^2), tau = 0.5), code = "
    mu ~ dmnorm(zero, P0); Omega ~ dwish(S, 4); tau ~ dgamma(a, b)
    for (j in 1:max(group)) { lines[j, 1:2] ~ dmnorm(mu, Omega) }
    for (i in 1:length(y)) { y[i] ~ dnorm(lines[group[i], 1] + lines[group[i], 2] * t[i], tau) }
    Sigma <- inverse(Omega); sds <- sqrt(c(Sigma[1, 1], Sigma[2, 2]))
    correlation <- Sigma[1, 2] / prod(sds); sigma <- 1 / sqrt(tau)"),

  # dinterval is 1 where life > limit, so a death's limit lies beyond it.
  survival = function(d) list(
    constants = c(centred(d$x), list(life = ifelse(d$censored, NA, d$time), limit = d$time + !d$censored)),
    start = list(level = 4.8, shape = 1, life = ifelse(d$censored, d$time + 1, NA)), code = "
    level ~ dnorm(0, 1 / sd0^2); shape ~ dgamma(a, b)
    for (j in 1:length(means)) { slope[j] ~ dnorm(0, 1 / sd0^2); beta[j + 1] <- slope[j] }
    beta[1] <- level - inprod(means, slope)
    for (i in 1:length(limit)) {
      life[i] ~ dweib(shape, exp(-shape * (level + inprod(centred[i, ], slope))))
      censored[i] ~ dinterval(life[i], limit[i])
    }"),

  spike_slab = function(d) list(start = list(mu = 6.7, tau = 25), code = "
    share ~ dbeta(1, 1); mu ~ dnorm(0, 1 / sd0^2); tau ~ dgamma(a, b); sigma <- 1 / sqrt(tau)
    for (j in 1:length(sds)) {
      included[j] ~ dbern(share); theta[j] ~ dnorm(0, 1 / slab^2)
      effect[j] <- included[j] * theta[j]; beta[j] <- effect[j] / sds[j]
    }
    for (i in 1:length(y)) { y[i] ~ dnorm(mu + inprod(z[i, ], effect), tau) }"),

  # The mixture of normals, rather than ddexp, lets the glm module draw the slopes as a block.
  lasso = function(d) list(start = list(mu = 6.7, precision = 25, lam2 = 5), code = "
    mu ~ dnorm(0, 1e-8); precision ~ dgamma(1e-6, 1e-8); lam2 ~ dgamma(a, b)
    for (j in 1:length(sds)) {
      tau2[j] ~ dexp(lam2 / 2); theta[j] ~ dnorm(0, precision / tau2[j]); beta[j] <- theta[j] / sds[j]
    }
    for (i in 1:length(y)) { y[i] ~ dnorm(mu + inprod(z[i, ], theta), precision) }
    sigma <- 1 / sqrt(precision); lam <- sqrt(lam2)"),

  ordinal = function(d) list(start = list(middle = 0, gaps = rep(1, d$highest - 2)), code = "
    middle ~ dnorm(0, 1 / 25); steps[1] <- 0
    for (j in 1:length(means)) { beta[j] ~ dnorm(0, 1 / sd0^2) }
    for (k in 1:(highest - 2)) { gaps[k] ~ dexp(1 / gap); steps[k + 1] <- steps[k] + gaps[k] }
    inner <- middle + steps - mean(steps); cuts <- inner + inprod(means, beta)
    for (i in 1:length(y)) {
      eta[i] <- inprod(centred_x[i, ], beta); below[i, 1] <- 0; below[i, highest + 1] <- 1
      for (k in 2:highest) { below[i, k] <- phi(inner[k - 1] - eta[i]) }
      y[i] ~ dcat(below[i, 2:(highest + 1)] - below[i, 1:highest])
    }"),

  recapture = function(d) list(start = list(N = 450, b = 40, p = rep(0.03, length(d$new))), code = "
    N ~ dnegbin(1 / (1 + guess), 1); b ~ dgamma(1, 0.001)
    for (t in 1:length(new)) {
      p[t] ~ dbeta(1, b); new[t] ~ dbin(p[t], N - marked[t]); recaptured[t] ~ dbin(p[t], marked[t])
    }"),

  topics = function(d) list(start = list(z = 1 + (d$document > max(d$document) / 2)), code = "
    for (j in 1:max(document)) {
      theta[j, 1:topics] ~ ddirch(rep(alpha, topics)); alike[j] <- inprod(theta[j, ], theta[1, ])
    }
    for (k in 1:topics) { chances[k, 1:vocabulary] ~ ddirch(rep(eta, vocabulary)); share[k] <- mean(z == k) }
    for (i in 1:length(word)) { z[i] ~ dcat(theta[document[i], ]); word[i] ~ dcat(chances[z[i], ]) }
    sizes <- sort(share)"))

model <- c(models[[name]](data), list(data = data, report = keep))
