#!/bin/sh
# Starts 900 processes that each live for about a millisecond, as a configure script does.
for _ in $(seq 300); do
  seq 2000 | sort -r | wc -l >/dev/null
done
