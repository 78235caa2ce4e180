#!/bin/sh
# Waits for Temporal, and gives the namespace `default` its retention and search attributes.
set -eu

set_up() {
    temporal operator namespace describe --namespace default >/dev/null 2>&1 ||
        temporal operator namespace create --namespace default || return
    temporal operator namespace update --namespace default --retention "$RETENTION" || return
    temporal operator search-attribute create --namespace default \
        --name DoggedlyStatus --type Keyword --name DoggedlyStrategy --type Keyword
}

# The server takes a while to start, and then to notice a new namespace.
for _ in $(seq 60); do
    set_up && exit
    sleep 2
done
exit 1
