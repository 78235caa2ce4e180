#!/bin/sh
# Serves hub.git from the given folder to anyone who can reach the port. Further arguments go to `git daemon`.
set -eu

folder=$1
shift
git init --quiet --bare "$folder/hub.git"
# The daemon's own limit of 32 connections would cut off a busy worker's pushes.
exec git daemon --reuseaddr --base-path="$folder" --export-all --enable=receive-pack --max-connections=256 "$@"
