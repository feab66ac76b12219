#!/bin/sh
#DROVER --time 2m --output exponent-{index}.txt
#
# Estimates the Lyapunov exponent of the logistic map, x -> r x (1 - x), for one row of rates.csv.
# Where the exponent is positive, the map is chaotic.
exec awk -v r="${rate:?}" -v x="${start:?}" 'BEGIN {
  steps = 2000000
  for (i = -1000; i < steps; i++) {
    x = r * x * (1 - x)
    slope = r * (1 - 2 * x)
    if (i >= 0) sum += log(slope < 0 ? -slope : slope)
  }
  printf "%.2f %.4f\n", r, sum / steps
}'
