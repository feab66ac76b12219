#!/bin/sh
#DROVER --time 1m --output merged.txt
#
# Gathers what the members of exponent.sh wrote into one table.
set -e
echo "   r  exponent"
sort -n exponent-*.txt | awk '{ printf "%.2f  %8.4f  %s\n", $1, $2, ($2 > 0 ? "chaotic" : "periodic") }'
