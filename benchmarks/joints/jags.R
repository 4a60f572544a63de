# The models of models.py in the BUGS language, parameterised as they are there. worker.R runs them.
# Each starts near its posterior, so that a slow chain is not also charged for its journey there.
models <- list(
  mtcars = list(start = list(b0 = 28, b_wt = -4.4, b_hp = -0.02, b_qsec = 0.5, sigma = 2.7), code = "
    b0 ~ dnorm(0, 1e-4); b_wt ~ dnorm(0, 1e-4); b_hp ~ dnorm(0, 1e-4); b_qsec ~ dnorm(0, 1e-4)
    sigma ~ dunif(0, 100)
    for (i in 1:length(mpg)) { mpg[i] ~ dnorm(b0 + b_wt * wt[i] + b_hp * hp[i] + b_qsec * qsec[i], 1 / sigma^2) }"),

  birthwt = list(start = list(beta = c(1.4, -0.03, -0.016, 0.65, 1.9, 0.9)), code = "
    for (j in 1:6) { beta[j] ~ dnorm(0, 0.01) }
    for (i in 1:length(low)) { logit(p[i]) <- inprod(X[i, ], beta); low[i] ~ dbern(p[i]) }"),

  ships = list(start = list(alpha = c(-10, -10.6, -10.7, -10.2, -9.7), b_year = 0.04, b_period = 0.025), code = "
    for (j in 1:5) { alpha[j] ~ dnorm(0, 0.001) }
    b_year ~ dnorm(0, 0.001); b_period ~ dnorm(0, 0.001)
    for (i in 1:length(incidents)) {
      log(m[i]) <- log(service[i]) + alpha[kind[i]] + b_year * year[i] + b_period * period[i]
      incidents[i] ~ dpois(m[i])
    }"),

  quine = list(start = list(intercept = 2.9, beta = rep(0, 6), r = 1.2), code = "
    intercept ~ dnorm(0, 0.01); r ~ dgamma(0.01, 0.01)
    for (j in 1:6) { beta[j] ~ dnorm(0, 0.01) }
    for (i in 1:length(days)) { log(m[i]) <- intercept + inprod(X[i, ], beta); days[i] ~ dnegbin(r / (r + m[i]), r) }"),

  hills = list(start = list(b = c(-9, 6.6, 0.007), sigma = 4, nu = 2), code = "
    for (j in 1:3) { b[j] ~ dnorm(0, 1e-4) }
    sigma ~ dt(0, 1 / 25^2, 1) T(0, ); nu ~ dgamma(2, 0.1)
    for (i in 1:length(time)) { time[i] ~ dt(b[1] + b[2] * dist[i] + b[3] * climb[i], 1 / sigma^2, nu) }"),

  sleepstudy = list(constants = list(S = diag(c(100, 10))),
                    start = list(mu = c(250, 10), Omega = diag(1 / c(600, 35)), tau = 1 / 650), code = "
    for (j in 1:2) { mu[j] ~ dnorm(0, 1e-6) }
    Omega ~ dwish(S, 3); Sigma <- inverse(Omega)
    tau ~ dgamma(0.001, 0.001); sigma2 <- 1 / tau
    for (j in 1:18) { b[j, 1:2] ~ dmnorm(mu, Omega) }
    for (i in 1:length(reaction)) { reaction[i] ~ dnorm(b[subject[i], 1] + b[subject[i], 2] * days[i], tau) }"),

  penicillin = list(start = list(mu = 23, tau = 3, tau_plate = 1.4, tau_sample = 0.3), code = "
    mu ~ dnorm(0, 1e-6)
    tau ~ dgamma(0.001, 0.001); tau_plate ~ dgamma(0.001, 0.001); tau_sample ~ dgamma(0.001, 0.001)
    for (j in 1:max(plate)) { u[j] ~ dnorm(0, tau_plate) }
    for (j in 1:max(sample)) { v[j] ~ dnorm(0, tau_sample) }
    for (i in 1:length(diameter)) { diameter[i] ~ dnorm(mu + u[plate[i]] + v[sample[i]], tau) }"),

  pastes = list(start = list(mu = 60, sd_batch = 1.3, sd_cask = 3, sd_assay = 0.8), code = "
    mu ~ dnorm(0, 1e-6); sd_batch ~ dunif(0, 100); sd_cask ~ dunif(0, 100); sd_assay ~ dunif(0, 100)
    for (j in 1:10) { batch_mean[j] ~ dnorm(mu, 1 / sd_batch^2) }
    for (j in 1:length(batch)) { cask_mean[j] ~ dnorm(batch_mean[batch[j]], 1 / sd_cask^2) }
    for (i in 1:length(strength)) { strength[i] ~ dnorm(cask_mean[cask[i]], 1 / sd_assay^2) }"),

  cbpp = list(start = list(beta = c(-1.4, -2.4, -2.5, -3), sigma = 0.7), code = "
    for (j in 1:4) { beta[j] ~ dnorm(0, 0.01) }
    sigma ~ dnorm(0, 1 / 25) T(0, )
    for (j in 1:max(herd)) { u[j] ~ dnorm(0, 1 / sigma^2) }
    for (i in 1:length(incidence)) {
      logit(p[i]) <- beta[period[i]] + u[herd[i]]
      incidence[i] ~ dbin(p[i], cattle[i])
    }"),

  # Centred, unlike models.py. Non-centred, the glm module gives sd_location a mean of 0.35, where the others give 0.54.
  grouseticks = list(
    start = list(b0 = 11.3, b_height = -0.0235, b96 = 1.2, b97 = -1, sd_brood = 0.8, sd_location = 0.5), code = "
    b0 ~ dnorm(0, 1e-4); b_height ~ dnorm(0, 0.01); b96 ~ dnorm(0, 0.01); b97 ~ dnorm(0, 0.01)
    sd_brood ~ dexp(0.2); sd_location ~ dexp(0.2)
    for (j in 1:max(brood)) { u[j] ~ dnorm(0, 1 / sd_brood^2) }
    for (j in 1:max(location)) { v[j] ~ dnorm(0, 1 / sd_location^2) }
    for (i in 1:length(ticks)) {
      log(m[i]) <- b0 + b_height * height[i] + b96 * (year[i] == 96) + b97 * (year[i] == 97) +
                   u[brood[i]] + v[location[i]]
      ticks[i] ~ dpois(m[i])
    }"),

  wtloss = list(start = list(lean = 81, excess = 103, half_life = 142, tau = 1.2), code = "
    lean ~ dnorm(0, 1e-6); excess ~ dnorm(0, 1e-6); half_life ~ dunif(0, 1000); tau ~ dgamma(0.01, 0.01)
    for (i in 1:length(weight)) { weight[i] ~ dnorm(lean + excess * 2^(-days[i] / half_life), tau) }"),

  loblolly = list(start = list(mean_limit = 101, origin = -8.6, log_rate = -3.23, sd_limit = 4, sigma = 0.7), code = "
    mean_limit ~ dnorm(0, 1e-6); origin ~ dnorm(0, 1e-4); log_rate ~ dnorm(0, 0.01)
    sd_limit ~ dnorm(0, 1 / 2500) T(0, ); sigma ~ dnorm(0, 0.01) T(0, )
    for (j in 1:14) { limit[j] ~ dnorm(mean_limit, 1 / sd_limit^2) }
    for (i in 1:length(height)) {
      height[i] ~ dnorm(limit[tree[i]] + (origin - limit[tree[i]]) * exp(-exp(log_rate) * age[i]), 1 / sigma^2)
    }"),

  contraception = list(start = list(a = 7, b = 11), code = "
    a ~ dexp(0.01); b ~ dexp(0.01)
    for (i in 1:length(users)) { theta[i] ~ dbeta(a, b); users[i] ~ dbin(theta[i], women[i]) }"))

# R flattens a matrix by columns and NumPy by rows, which agree for Sigma because it is symmetric.
model <- c(models[[name]], list(data = data, report = keep))
