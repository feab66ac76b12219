library(batchtools)

registry <- makeRegistry("registry")
registry$cluster.functions <- makeClusterFunctionsTORQUE(commandArgs(trailingOnly = TRUE), 0, 5)
batchMap(function(n) if (n == 6) Sys.sleep(600) else if (n == 4) stop("four") else n^2, 1:6)

submitJobs(data.frame(job.id = 1:4, chunk = 1), list(chunks.as.arrayjobs = TRUE))
submitJobs(5, list(broken = TRUE))
submitJobs(6)
stopifnot(!waitForJobs(1:5, sleep = 1, expire.after = 2))
stopifnot(unlist(reduceResultsList(1:3)) == c(1, 4, 9), findErrors()$job.id == 4, findExpired()$job.id == 5)
stopifnot(length(getLog(2)) > 0, findOnSystem()$job.id == 6, killJobs(6)$killed)
