#!/bin/sh
# Serves hub.git from the given folder as HUB_TOKEN.git. Git's daemon knows no logins, and lists no names, so the name is
# the password. Further arguments go to `git daemon`.
set -eu

folder=$1
shift
case $HUB_TOKEN in
    *[!0-9A-Za-z]*) echo "HUB_TOKEN may hold only letters and digits: openssl rand -hex 24" >&2; exit 2 ;;
    ????????????????*) ;;
    *) echo "HUB_TOKEN needs 16 characters or more: openssl rand -hex 24" >&2; exit 2 ;;
esac
git init --quiet --bare "$folder/hub.git"
git -C "$folder/hub.git" config core.fsync objects,reference
rm -rf "$folder/served"
mkdir -m 700 "$folder/served"
echo "gitdir: $folder/hub.git" > "$folder/served/$HUB_TOKEN.git"
# The daemon's own limit of 32 connections would cut off a busy worker's pushes.
exec git daemon --reuseaddr --base-path="$folder/served" --export-all --enable=receive-pack --max-connections=256 "$@"
