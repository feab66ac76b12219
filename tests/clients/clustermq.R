scheduler <- commandArgs(trailingOnly = TRUE)
options(clustermq.scheduler = scheduler, clustermq.host = "127.0.0.1")
library(clustermq)

# A PBS job gets its PATH from the login profile.
writeLines(paste0("export PATH=", shQuote(Sys.getenv("PATH"))), "~/.bash_profile")

stopifnot(unlist(Q(function(n) n^2, 1:4, n_jobs = 2)) == c(1, 4, 9, 16))

outcome <- try(Q(function(n) stop("broken call"), 1, n_jobs = 1))
stopifnot(grepl("broken call", outcome))

# clustermq gives up on a worker that has died or is too slow, and cancels the job.
for (work in c(function(n) quit(status = 3), function(n) Sys.sleep(600))) {
  stopifnot(grepl("timed out", try(Q(work, 1, n_jobs = 1, timeout = 15))))
  invisible(gc())
}
