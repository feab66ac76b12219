#!/bin/sh
#DROVER --name sweep --array 1-16 --time 2m
#DROVER --output sweep-{index}.txt
#
# Estimates the Lyapunov exponent of the logistic map, x -> r x (1 - x), for one growth rate r per
# array member. Where the exponent is positive, the map is chaotic.
exec awk -v member="$DROVER_ARRAY_INDEX" 'BEGIN {
  r = 3.2 + member / 20
  x = 0.123
  steps = 2000000
  for (i = -1000; i < steps; i++) {
    x = r * x * (1 - x)
    slope = r * (1 - 2 * x)
    if (i >= 0) sum += log(slope < 0 ? -slope : slope)
  }
  printf "%.2f %.4f\n", r, sum / steps
}'
