#!/bin/sh
#DROVER --name merge --time 1m --output merged.txt
#
# Gathers what the members of sweep.sh wrote into one table.
set -e
echo "   r  exponent"
sort -n sweep-*.txt | awk '{ printf "%.2f  %8.4f  %s\n", $1, $2, ($2 > 0 ? "chaotic" : "periodic") }'
