# Time a peer in R:  Rscript worker.R MODELS PEER MODEL DRAWS REPEATS FOLDER VARIABLE ...
# The file MODELS reads `name`, `data` and `keep`. It sets `model`, and may add to `samplers`.
args <- commandArgs(TRUE)
script <- normalizePath(args[1]); peer <- args[2]; name <- args[3]
draws <- as.integer(args[4]); repeats <- as.integer(args[5]); keep <- args[-(1:6)]
package <- c(JAGS = "rjags", "JAGS-glm" = "rjags", NIMBLE = "nimble", MCMCpack = "MCMCpack")[[peer]]
if (!suppressMessages(require(package, character.only = TRUE))) quit(status = 3)
setwd(args[6])
set.seed(1)

keys <- sub("[.]txt$", "", Sys.glob("*.txt"))
data <- sapply(keys, function(key) drop(unname(as.matrix(read.table(paste0(key, ".txt"))))), simplify = FALSE)

# Each sets the sampler up. It gives `run`, which is timed, and `table`, which turns the result into a matrix.
samplers <- list(rjags = function() {
  if (peer == "JAGS-glm") load.module("glm", quiet = TRUE)
  sampler <- jags.model(textConnection(paste("model {", model$code, "}")), c(model$constants, model$data),
                        c(model$start, .RNG.name = "base::Mersenne-Twister", .RNG.seed = 1), n.adapt = 0, quiet = TRUE)
  list(warm = function() { update(sampler, 1000, progress.bar = "none"); adapt(sampler, 0, end.adaptation = TRUE) },
       run = function() jags.samples(sampler, model$report, draws, progress.bar = "none"),
       table = function(s) do.call(cbind, lapply(s[model$report], function(v) matrix(v, draws, byrow = TRUE))))
})
source(script)

cpu <- function() sum(proc.time()[-3])  # with that of child processes, such as a C++ compiler
began <- cpu()
sampler <- samplers[[package]]()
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
