# Time JAGS on a model's own files:  Rscript bugs.R OUT PEER MODEL DATA INITS MONITOR ...
# It makes three runs of about a second, and leaves their times, names and draws in the folder OUT.
args <- commandArgs(TRUE)
suppressMessages(library(rjags))
if (args[2] == "JAGS-glm") load.module("glm", quiet = TRUE)
read <- function(file) { e <- new.env(); if (file.exists(file)) sys.source(file, e); as.list(e) }
cpu <- function() sum(proc.time()[1:2])

began <- cpu()
data <- read(args[4]); starts <- read(args[5])
logical <- sub("^\\s*([A-Za-z0-9._]+)\\s*<-.*", "\\1", readLines(args[3]))  # some files start these too, which rjags refuses
start <- function(values) suppressWarnings(jags.model(
  args[3], data, c(values, .RNG.name = "base::Mersenne-Twister", .RNG.seed = 1), n.adapt = 0, quiet = TRUE))
sampler <- start(starts[!names(starts) %in% logical])
seconds <- cpu() - began
update(sampler, 1000, progress.bar = "none"); invisible(adapt(sampler, 0, end.adaptation = TRUE))

count <- 100
repeat {
  began <- cpu(); update(sampler, count, progress.bar = "none")
  if ((spent <- cpu() - began) > 0.15) break
  count <- count * 3
}
count <- max(round(count / spent), 1000)
out <- file(file.path(args[1], "draws.bin"), "wb")
for (i in 1:3) {
  began <- cpu()
  found <- jags.samples(sampler, args[-(1:5)], count, progress.bar = "none")
  seconds <- c(seconds, cpu() - began)
  writeBin(as.double(do.call(rbind, lapply(found, function(x) matrix(x, ncol = count)))), out)
}
close(out)
labels <- unlist(Map(function(name, x) rjags:::coda.names(name, head(dim(x), -2)), names(found), found))
writeLines(c(toString(seconds), labels), file.path(args[1], "notes.txt"))
